import json
from dataclasses import astuple
from pathlib import Path

import pytest

from bayes_engine.tables import TableError, read_table, write_xlsx
from bayes_practice.cli import main
from courses.rosters.parsing import RosterError, read_roster

CASES = Path(__file__).parents[2] / "cases" / "rosters"
EXPECTED = json.loads((CASES / "expected.json").read_text(encoding="utf-8"))
ZOE = ("Zoë Müller", "zm1@example.edu", "00417", "", "")


def parse_students(text, encoding="utf-8"):
    return [astuple(student) for student in read_roster(text.encode(encoding)).students]


@pytest.mark.parametrize("name", EXPECTED)
def test_the_command_prints_each_systems_export(name, capsysbinary):
    assert main(["read-roster", str(CASES / name)]) == 0
    assert json.loads(capsysbinary.readouterr().out) == EXPECTED[name]


@pytest.mark.parametrize("name", EXPECTED)
def test_each_export_reads_the_same_as_a_workbook(name):
    data = write_xlsx({"Notes": [["Read me"]], "Class": read_table((CASES / name).read_bytes()).rows})
    assert [vars(student) for student in read_roster(data).students] == EXPECTED[name]


def test_the_command_names_a_missing_file(tmp_path, capsys):
    assert main(["read-roster", str(tmp_path / "absent.csv")]) == 1
    assert "absent.csv: The file cannot be opened" in capsys.readouterr().err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "name", ["Zoë Müller", "Åsa Öberg", "François Lefèvre", "João Gonçalves", "Søren Æbelø"]
)
def test_accents_survive_every_usual_encoding(name, encoding):
    assert parse_students(f"Name;Section\r\n{name};A\r\n", encoding) == [(name, "", "", "", "A")]


@pytest.mark.parametrize(
    "text",
    [
        "Full Name,E-mail Address,Student No.\nZoë Müller,zm1@example.edu,00417",
        "Vorname;Name;Matrikelnummer;E-Mail-Adresse\nZoë;Müller;00417;zm1@example.edu",
        "Prénom;Nom;Numéro d’identification;Adresse de courriel\nZoë;Müller;00417;zm1@example.edu",
        "Nombre,Apellido(s),Número de ID,Dirección de correo\nZoë,Müller,00417,zm1@example.edu",
        "Student's Name;Student Email;ID\nMüller, Zoë;zm1@example.edu;00417",
        "Class list, spring\nName:,Dr Price\n\n,Name,Email,ID\n,Zoë Müller,zm1@example.edu,00417\nTotal: 1",
        'sep=;\nName;Email;ID\nZoë\u00a0 Müller\u200b;Zoë <ZM1@example.edu>;"=""00417"""\n-----',
        "Name,Email,ID,Username\nZoë Müller,mailto:zm1@example.edu,'00417,N/A\nName,Email,ID,Username",
        "Name,Email,ID\nZoë Müller,zm1@example.edu,00417\nZoë Müller,ZM1@example.edu,",
        "Name,Email,ID,Role\nZoë Müller,zm1@example.edu,00417,Student\nR Price,rp@example.edu,,Teacher",
        "Email,Name,SIS User ID,ID\n,Points\u00a0Possible\nzm1@example.edu,Zoë Müller,00417,9000",
    ],
)
def test_a_list_as_people_make_it_gives_the_same_student(text):
    assert parse_students(text) == [ZOE]


@pytest.mark.parametrize(
    ("cell", "name"),
    [
        ("Lee, Jr.", "Lee, Jr."),
        ("Lee, Jr., Sam", "Sam Lee, Jr."),
        ("Lee, Sam, III", "Sam Lee, III"),
        ("van der Berg, Anna Maria", "Anna Maria van der Berg"),
        ("Łucja 王", "Łucja 王"),
        ("Null", "Null"),
    ],
)
def test_names_come_in_speaking_order(cell, name):
    assert parse_students(f'Name\n"{cell}"')[0][0] == name


def test_a_numeric_id_in_a_workbook_has_no_decimal_point():
    [student] = read_roster(write_xlsx({"Class": [["Name", "Student ID"], ["Ana", 10419.0]]})).students
    assert student.student_id == "10419"


def test_every_invalid_row_is_reported_by_its_number():
    text = "\n".join(
        [
            "Name,Email,ID",
            "Ana,ana@example.edu,1",
            "",
            "Ben,ben at example.edu,2",
            ",cy@example.edu,3",
            "Di,di@example.edu,1",
            "Ed,ed@example.edu,1.23457E+11",
            "Lee, Flo,flo@example.edu,6",
            "Gus,#REF!,7",
            f"{'H' * 201},h@example.edu,8",
        ]
    )
    with pytest.raises(RosterError) as caught:
        parse_students(text)
    causes = ["not an e-mail", "name is missing", "also in row 2", "rounded", "more cells", "error", "longer"]
    assert [error.row for error in caught.value.errors] == list(range(4, 11))
    assert all(cause in error.message for cause, error in zip(causes, caught.value.errors, strict=True))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Ana,ana@example.edu", "No header row"),
        ("Name,Email", "no students"),
        ("Name\nWei Wang\nWei Wang", "tell the two apart"),
        ("Name,Email,Email\nAna,a@example.edu,b@example.edu", "--column email=C"),
        ('Name,ID\n"Ana,1\nBen",2', "stray quotation mark"),
    ],
)
def test_an_ambiguous_list_is_refused_with_its_cause(text, cause):
    with pytest.raises(TableError, match=cause):
        parse_students(text)


@pytest.mark.parametrize(("name", "encoding"), [("Иван Ana", "utf-8"), ("Ñ Åsa", "cp1252")])
def test_a_very_short_list_is_not_taken_for_noise(name, encoding):
    assert parse_students(f"Name,ID\r\n{name},1\r\n", encoding)[0][0] == name
