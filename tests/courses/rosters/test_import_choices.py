"""The shared import form and its partial, through the roster pages."""

import pytest

from bayes_engine.tables import write_xlsx
from tests.courses.rosters.helpers import RosterImportPage, get_form_values

CLASS_LIST = "Name,ID,Status,Badge\nAna Li,1001,Enrolled,7\nBo Ma,1002,Dropped,8"
TWO_SHEETS = write_xlsx(
    {"Fall": [["Name", "Badge"], ["Ana Li", "7"]], "Spring": [["Year", "Name"], ["2", "Bo Ma"]]}
)


def get_students(course):
    return list(course.memberships.filter(role="student").order_by("pk").values_list("name", "student_id"))


def test_preview_shows_each_decision_and_each_excluded_row(instructor):
    page = RosterImportPage(instructor, CLASS_LIST)
    for text in ("Unicode (UTF-8)", "Comma", "B: ID (1001; 1002)", "D: Badge", "“Dropped” under “Status”"):
        assert text in page.response.text
    assert "<td>2</td><td>Ana Li</td>" in page.response.text
    assert page.can_confirm


@pytest.mark.parametrize(
    ("content", "name", "value", "expected"),
    [
        (TWO_SHEETS, "sheet", "Spring", [("Bo Ma", "")]),
        ("Name,Student ID,Campus ID\nAna,1,2", "column_student_id", "C", [("Ana", "2")]),
        ("ФИО\nИван".encode("cp1251"), "encoding", "cp1251", [("Иван", "")]),
        ("Name,Role\nAna,Student\nBo,Auditor", "role:auditor", "exclude", [("Ana", "")]),
    ],
    ids=["sheet", "column", "encoding", "role"],
)
def test_open_question_has_no_preselection_and_blocks_the_import(
    instructor, course, content, name, value, expected
):
    page = RosterImportPage(instructor, content)
    assert get_form_values(page.response)[name] == ""
    assert not page.can_confirm
    page.confirm_import()
    page.confirm_import(**{name: value})
    assert get_students(course) == []
    page.confirm_import()
    assert get_students(course) == expected


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({"column_student_id": "D"}, [("Ana Li", "7")]),
        ({"row_3": "include"}, [("Ana Li", "1001"), ("Bo Ma", "1002")]),
        ({"status:dropped": "include", "excluded_rows": "2"}, [("Bo Ma", "1002")]),
    ],
)
def test_changing_a_choice_and_confirming_shows_a_new_preview_first(instructor, course, values, expected):
    page = RosterImportPage(instructor, CLASS_LIST)
    page.confirm_import(**values)
    assert "you changed how the file is read" in page.response.text
    assert get_students(course) == []
    page.confirm_import()
    assert get_students(course) == expected


def test_another_sheet_discards_the_column_choices(instructor, course):
    page = RosterImportPage(instructor, TWO_SHEETS)
    page.update_preview(sheet="Fall")
    page.update_preview(column_student_id="B")
    page.update_preview(sheet="Spring")
    page.confirm_import()
    assert get_students(course) == [("Bo Ma", "")]


def test_file_without_headings_is_imported_by_choosing_columns(instructor, course):
    page = RosterImportPage(instructor, "Li,Ana,1001\nMa,Bo,1002")
    page.update_preview(header_row="none", column_last="A", column_first="B", column_student_id="C")
    page.confirm_import()
    assert get_students(course) == [("Ana Li", "1001"), ("Bo Ma", "1002")]


def test_invalid_row_can_be_left_out(instructor, course):
    page = RosterImportPage(instructor, "Name,Email\nAna,nonsense\nBo,b@x.edu")
    assert not page.can_confirm
    page.update_preview(excluded_rows="two")
    assert "“two” is not a row number" in page.response.text
    page.update_preview(excluded_rows="2")
    page.confirm_import()
    assert get_students(course) == [("Bo", "")]


def test_wrong_separator_can_be_changed_back(instructor):
    page = RosterImportPage(instructor, '"Name","ID"\n"Ana","1"')
    page.update_preview(separator="semicolon")
    assert "cannot be read with the semicolon" in page.response.text
    page.update_preview(separator="comma")
    assert page.can_confirm


def test_import_in_another_tab_makes_the_preview_stale(instructor, course):
    page, other_page = (
        RosterImportPage(instructor, "Name,ID\nAna Li,1"),
        RosterImportPage(instructor, "Name,ID\nAna Lee,1"),
    )
    other_page.confirm_import()
    page.confirm_import()
    assert "have changed since the preview" in page.response.text
    assert get_students(course) == [("Ana Lee", "1")]
    page.confirm_import()
    assert get_students(course) == [("Ana Li", "1")]


def test_student_added_after_the_preview_is_not_dropped(instructor, course, student):
    page = RosterImportPage(instructor, "Name,ID\nAna Li,1")
    course.memberships.create(name="Late Arrival")
    page.confirm_import(drop="on")
    assert not course.memberships.filter(dropped=True).exists()


def test_cells_are_shown_as_text(instructor):
    page = RosterImportPage(instructor, 'Name,Role,<i>x\nAna,"<i>""y",<i>z\nTotal <i>,,')
    assert "&lt;i&gt;x" in page.response.text
    assert "<i>" not in page.response.text.partition("<main")[2]
