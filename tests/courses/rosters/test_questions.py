"""Class lists with an unrecognised heading or row that would change who is imported."""

import pytest

from courses.rosters.parsing.interpretation import interpret_file
from courses.rosters.parsing.students import read_roster
from tests.courses.rosters.helpers import RosterImportPage


def list_questions(content, choices=None):
    return [setting.name for setting in interpret_file(content.encode(), choices, is_roster=True).questions]


def list_names(content, choices):
    return [student.name for student in read_roster(content.encode(), choices).students]


@pytest.mark.parametrize(
    ("heading", "student_value", "other_value", "question"),
    [
        ("Enrl Status", "Enrolled", "Dropped", "status:dropped"),
        ("Course Status", "Active", "Withdrawn", "status:withdrawn"),
        ("Status Note", "", "Withdrawn 3 Oct", "status:withdrawn 3 oct"),
        ("Type", "Student", "TA", "role:ta"),
        ("User Role", "Student", "Instructor", "role:instructor"),
        ("Ruoli", "Studente", "Docente", "role:docente"),
        ("Papéis", "Estudante", "Professor", "role:professor"),
        ("Roll", "Student", "Lärare", "role:lärare"),
    ],
)
def test_role_or_status_in_unused_column_is_a_question(heading, student_value, other_value, question):
    content = f"Name,ID,{heading}\nAna Li,1001,{student_value}\nBo Ek,1002,{other_value}"
    assert list_questions(content) == [question]
    assert list_names(content, {question: "exclude"}) == ["Ana Li"]
    assert list_names(content, {question: "include"}) == ["Ana Li", "Bo Ek"]


def test_unknown_value_among_known_roles_is_a_question():
    content = "Name,ID,Type\nAna Li,1001,Student\nBo Ek,1002,Teacher\nCy Wu,1003,Guest"
    assert list_questions(content) == ["role:teacher", "role:guest"]


def test_second_status_column_has_its_own_question():
    content = "Name,ID,Status,Note\nAna Li,1001,Enrolled,Dropped\nBo Ek,1002,Dropped,"
    assert list_questions(content) == ["status:dropped (column d)"]
    assert list_names(content, {"status:dropped (column d)": "include"}) == ["Ana Li"]


@pytest.mark.parametrize(
    "header", ["Nombres,Ap. Paterno,Ap. Materno", "Nombres,Paterno,Materno", "Nom,Cognom 1,Cognom 2"]
)
def test_unrecognised_surname_columns_are_questions(header):
    content = f"{header},Correo\nJosé,Núñez,Gil,j@x.edu\nAna María,O'Neil,de la Cruz,a@x.edu"
    assert list_questions(content) == ["column_last", "column_second_last"]
    choices = {"column_last": "B", "column_second_last": "C"}
    assert list_names(content, choices) == ["José Núñez Gil", "Ana María O'Neil de la Cruz"]


@pytest.mark.parametrize(
    "row", ["Standard deviation,,0.5", "Highest score,-,6", "Moyenne générale,,5.5", "Dropped students"]
)
def test_row_without_identifier_is_a_question(row):
    content = f"Name,ID,Quiz\nAna Li,1001,5\nBo Ek,1002,6\n{row}"
    assert list_questions(content) == ["row_4"]
    assert list_names(content, {"row_4": "exclude"}) == ["Ana Li", "Bo Ek"]


def test_page_retains_each_answer_until_the_import(course, instructor):
    content = "Nombres,Paterno,Materno,ID,Type\nJosé,Núñez,Gil,1001,Student\nBo,Ek,Wu,1002,TA\nHighest score"
    page = RosterImportPage(instructor, content)
    for answers in (
        {"column_last": "B"},
        {"column_second_last": "C"},
        {"role:ta": "exclude", "row_4": "exclude"},
    ):
        assert not page.can_confirm
        page.update_preview(**answers)
    page.confirm_import()
    assert [membership.name for membership in course.memberships.exclude(student_id="")] == ["José Núñez Gil"]


def test_student_without_identifier_can_be_included():
    content = "Name,ID\nAna Li,1001\nCy Wu,\nBo Ek,1002\nLowest score,\nHighest score,"
    assert list_questions(content) == ["row_3", "row_5", "row_6"]
    choices = {"row_3": "include", "row_5": "exclude", "row_6": "exclude"}
    assert list_names(content, choices) == ["Ana Li", "Cy Wu", "Bo Ek"]


@pytest.mark.parametrize(
    ("heading", "first", "second"),
    [("Class", "2nd Year", "3rd Year"), ("Lab", "A-", "B+"), ("Lab", "Complete", ""), ("Lab", "P", "F")],
)
def test_values_unlike_section_names_are_a_question(heading, first, second):
    content = f"Name,ID,{heading}\nAna Li,1001,{first}\nBo Ek,1002,{second}"
    assert list_questions(content) == ["column_section"]


@pytest.mark.parametrize(
    "content",
    [
        "Name,ID,Major,Lab\nAna Li,1001,Physics,A\nBo Ek,1002,Biology,B",
        "Name,ID,Tutorial\nAna Li,1001,Mon 9am\nBo Ek,1002,Tuesday",
        "Name,ID,Class\nAna Li,1001,10B\nBo Ek,1002,Lab A",
        "Name,ID,Type\nAna,1001,Student\nBo,1002,Student",
        "姓名,学号,专业\n李伟,1001,物理\n王芳,1002,数学",
        "Name,Email\nAna Li,a@x.edu\nBo Ek,\nCy Wu,\nDi Ho,\nEd Ng,e@x.edu",
    ],
)
def test_ordinary_list_has_no_question(content):
    assert list_questions(content) == []
