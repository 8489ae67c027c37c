"""What `read-roster` detects, what it asks, and the options that answer."""

import json
import shlex
from pathlib import Path

import pytest

from bayes_engine.tables import write_xlsx
from bayes_practice.cli import main
from courses.rosters.parsing.interpretation import interpret_file
from courses.rosters.parsing.layout import get_column_letter

CASES = Path(__file__).parents[2] / "cases" / "rosters"
MOODLE_STUDENTS = [
    ("Zoë Müller", "zm1@example.edu", "00417"),
    ("José Núñez", "jn2@example.edu", "00418"),
    ("Siobhán O'Brien-Smith", "ob3@example.edu"),
    ("伟 李", "lw4@example.edu", "A-420"),
]


@pytest.fixture
def run_command(tmp_path, capsysbinary):
    """Return each student's non-empty fields, or None if the command fails, and its standard error."""

    def run_roster_command(content, options=""):
        path = tmp_path / "class"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        exit_status = main(["read-roster", str(path), *shlex.split(options)])
        output, errors = capsysbinary.readouterr()
        if exit_status:
            return None, errors.decode()
        return [tuple(filter(None, student.values())) for student in json.loads(output)], errors.decode()

    return run_roster_command


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".ods", "-colons.csv", "-with-suspended.csv"])
def test_moodle_gradebook_has_no_sections_and_no_suspended_student(run_command, suffix):
    assert run_command((CASES / f"moodle5-gradebook{suffix}").read_bytes())[0] == MOODLE_STUDENTS


def test_command_reports_how_it_read_the_file_and_every_excluded_row(run_command):
    _, errors = run_command("Name;Email;Role\nAna;a@x.edu;Student\nBo;b@x.edu;Teacher\nTotal;;\n;;x")
    assert errors.splitlines() == [
        "Encoding: Unicode (UTF-8)",
        "Separator: Semicolon",
        "Header row: Row 1: Name, Email, Role",
        "Full name: A: Name (Ana; Bo)",
        "E-mail: B: Email (a@x.edu; b@x.edu)",
        "Role: C: Role (Student; Teacher)",
        "Role “Student” (1 row): Students: read them",
        "Role “Teacher” (1 row): Not students: leave them out",
        "Row 3 was left out: it has “Teacher” under “Role”.",
        "Row 4 was left out: it is a total.",
        "Row 5 was left out: it has no name, ID, e-mail or username.",
    ]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        # Rows of labels around the students, in a language without a word list
        (
            "Nachname,Vorname,E-Mail,Woche 1\nDatum,,,4.1.\nPunkte,,,10\nLi,Ana,a@x.edu,8\nSchnitt,,,8",
            [("Ana Li", "a@x.edu")],
        ),
        ("Name,ID\nAna Li,1001\nSum,1002\nTotal,2", [("Ana Li", "1001"), ("Sum", "1002")]),
        ("Surname,Given name\nMean,Sokha\nCount,Bo\nClass,Average", [("Sokha Mean",), ("Bo Count",)]),
        ("Name,Class\nAna Li,7B", [("Ana Li", "7B")]),
        ("Name,Class\nAna Li,2028", [("Ana Li",)]),
        ("Name,Lab\nAna Li,7.5\nBo Ma,9", [("Ana Li",), ("Bo Ma",)]),
        ("Name,Lab\nAna Li,01", [("Ana Li", "01")]),
        ("Student,ID,SIS User ID,Lab (501)\nAna Li,9,417,A", [("Ana Li", "417")]),
        ("Last name,First name,Lab\nPoints,,10\nLi,Ana,9", [("Ana Li",)]),
        ("Name,Email (Real),Status (Real)\nAna Li,7.5,8", [("Ana Li",)]),
        ("Name,Section,Group\nAna Li,A,Red", [("Ana Li", "A")]),
        ('Name,Section\nAna Li,"Mon, 10:00"', [("Ana Li", "Mon, 10:00")]),
        ("Nombre,Apellido paterno,Apellido materno\nGil,Gil,\nEva,Paz,Sol", [("Gil Gil",), ("Eva Paz Sol",)]),
        ("Name,Preferred name\nRobert Lee,Bob", [("Robert Lee",)]),
        ("Name,Role\nAna Li,\nBo Ma,TA", [("Ana Li",)]),
        ("Name,Availability\nAna Li,Yes\nBo Ma,No", [("Ana Li",)]),
        ("Name,Student ID,ID\nAna Li,00417,417", [("Ana Li", "00417")]),
        ("Name,Netfang\nAna Li,a@x.edu", [("Ana Li", "a@x.edu")]),
        ("Name,Parent address\nAna Li,a@x.edu", [("Ana Li",)]),
        # Moodle's gradebook and worksheet are recognised by their structure
        (
            "Etunimi,Sukunimi,Tunnistenumero,Laitos,Osasto,Osoite,Ladattu\nAna,Li,7,,,a@x.edu,1799215935",
            [("Ana Li", "a@x.edu", "7")],
        ),
        (
            "Identifiant,Nom complet,Courriel,Statut,Note\nParticipant 55,Ana Li,a@x.edu,Remis,",
            [("Ana Li", "a@x.edu")],
        ),
        ("ID,Name,Email,Year,Mark\nS1001,Ana Li,a@x.edu,2,", [("Ana Li", "a@x.edu", "S1001")]),
    ],
)
def test_structure_decides_without_a_question(run_command, content, expected):
    assert run_command(content)[0] == expected


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("Name,Student ID,Campus ID\nAna,1,2", "--column student_id=C", [("Ana", "2")]),
        ("Name,Lab\nAna,1\nBo,2", "--column section=B", [("Ana", "1"), ("Bo", "2")]),
        ("Name,Lab\nAna,1\nBo,2", "--column section=none", [("Ana",), ("Bo",)]),
        ("Name,Role\nAna,Student\nBo,Auditor", "--include-role auditor", [("Ana",), ("Bo",)]),
        ("Name,Role\nAna,Student\nBo,Student Assistant", "--exclude-role 'student assistant'", [("Ana",)]),
        ('Name,Role\nAna,Student\nBo,"Student, Teacher"', "--exclude-role 'student, teacher'", [("Ana",)]),
        ("Name,Role\nAna,Student\nBo,", "--exclude-role ''", [("Ana",)]),
        ("Name,Status\nAna,Enrolled\nBo,DD", "--exclude-status dd", [("Ana",)]),
        (
            "Name,ID\nAna Li,1001\nGemiddelde,\nBo Ma,1002",
            "--exclude-rows 3",
            [("Ana Li", "1001"), ("Bo Ma", "1002")],
        ),
        ("Name,ID\nAna Li,1001\nCher,", "--include-rows 3", [("Ana Li", "1001"), ("Cher",)]),
        ("First name,Eftirnafn\nAna,Li", "--column last=B", [("Ana Li",)]),
        (
            "Ana Li,a@x.edu,Student\nBo Ma,b@x.edu,Student",
            "--header-row none --column name=A",
            [("Ana Li", "a@x.edu"), ("Bo Ma", "b@x.edu")],
        ),
        ("Ana Li,1,Student\nBo Ma,2,Student", "--header-row none --column name=A", [("Ana Li",), ("Bo Ma",)]),
        ("Nafn,Kennitala\nAna Li,7", "--header-row 1 --column name=A", [("Ana Li",)]),
        (
            'Name,Groups\nAna,"Lab A, Lab B"\nBo,Lab A',
            "--section 'lab a, lab b=Lab B'",
            [("Ana", "Lab B"), ("Bo", "Lab A")],
        ),
        ("Name,Section\nAna,Arts and Crafts", "--section-cells whole", [("Ana", "Arts and Crafts")]),
        (
            write_xlsx({"Fall": [["Name"], ["Ana"]], "Spring": [["Name"], ["Bo"]]}),
            "--sheet Spring",
            [("Bo",)],
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_command_stops_and_names_the_option_that_answers(run_command, content, options, expected):
    students, errors = run_command(content)
    assert students is None
    assert all(f"--{option.strip()}" in errors for option in options.split("--")[1:])
    assert run_command(content, options)[0] == expected


def test_groups_are_sections_only_if_chosen(run_command):
    content = (CASES / "moodle5-participants.csv").read_bytes()
    assert "--include-group lab" in run_command(content)[1]
    students, errors = run_command(
        content, "--include-group 'Lab A' --exclude-group Project --exclude-rows 2,6-7"
    )
    assert [student[::2] for student in students] == [
        ("Zoë Müller", "Lab A"),
        ("José Núñez", "Lab A"),
        ("Siobhán O'Brien-Smith",),
        ("伟 李",),
    ]
    assert "does not say who is a teacher" in errors


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("Jiří Dvořák", "windows-1250"),
        ("Jan Kučera", "cp1250"),
        ("Ana Petrović", "cp1250"),
        ("Piotr Wiśniewski", "cp1250"),
        ("Pál Erdős", "iso-8859-2"),
        ("Иван Петров", "cp1251"),
        ("Νίκος Παππάς", "cp1253"),
        ("Ali Yılmaz", "cp1254"),
        ("דוד לוי", "cp1255"),
        ("Jānis Ozols", "cp1257"),
        ("Zoë Müller", "mac_roman"),
        ("Jörg Schröder", "mac_roman"),
        ("Ana García", "mac_roman"),
        ("Zoë Müller", "cp850"),
        ("山田 太郎", "shift_jis"),
        ("李伟", "gbk"),
        ("陳大文", "big5"),
        ("김민수", "euc-kr"),
    ],
)
def test_encoding_that_changes_a_name_is_asked_with_the_right_spelling_listed(run_command, name, encoding):
    content = f"Name,ID\n{name},1\n".encode(encoding)
    students, errors = run_command(content)
    assert students is None
    options = [line for line in errors.splitlines() if "--encoding" in line]
    assert any(all(word in line for word in name.split() if not word.isascii()) for line in options)
    assert run_command(content, f"--encoding {encoding}")[0] == [(name, "1")]


def test_encoding_is_not_asked_for_a_column_that_is_not_read(run_command):
    assert run_command("Name,Comment\nAna Li,отлично".encode("cp1251"))[0] == [("Ana Li",)]


def test_options_override_what_is_detected(run_command):
    content = "Name,Email,Status,Badge\nAna,a@x.edu,Enrolled,7\nBo,b@x.edu,Dropped,8\nCy,c@x.edu,Enrolled,9"
    options = "--column student_id=badge --column email=none --include-rows 3 --exclude-rows 4"
    assert run_command(content, options)[0] == [("Ana", "7"), ("Bo", "8")]
    assert run_command("First,Last,Known as\nRobert,Lee,Bob Lee", "--column name=C")[0] == [("Bob Lee",)]
    assert run_command("Name|ID\nLi, Ana, Jr.|1", "--separator bar")[0] == [("Ana Li, Jr.", "1")]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--sheet Fall", "--sheet Fall applies to nothing"),
        ("--exclude-role Tuter", "--exclude-role tuter applies to nothing"),
        ("--encoding klingon", "“klingon” is not possible"),
        ("--column email=Z", "“Z” is not possible"),
        ("--column name=none", "at least one column"),
        ("--header-row 9", "“9” is not possible"),
        ("--exclude-rows 9", "no student in row 9"),
        ("--exclude-rows 2", "no students"),
    ],
)
def test_option_that_does_not_fit_the_file_is_an_error(run_command, options, message):
    students, errors = run_command("Name,Role\nAna,Student", options)
    assert students is None
    assert message in errors


def test_marks_file_is_not_asked_about_roles_or_sections():
    interpretation = interpret_file(b"Email,Status,Lab\na@x.edu,Graded,9\nb@x.edu,Dropped,8")
    assert (interpretation.questions, list(interpretation.rows)) == ([], [2])
    assert interpretation.unused_columns == {2: "Lab"}


def test_column_letters_are_those_of_a_spreadsheet():
    assert [get_column_letter(index) for index in (0, 25, 26, 701, 702)] == ["A", "Z", "AA", "ZZ", "AAA"]
