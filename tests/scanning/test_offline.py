"""The `scan` command's rules, on readings that stand in for scanned files."""

import csv
import io
import json
from functools import cache

import pytest
from PIL import Image

from bayes_engine import bank
from bayes_practice.cli import main
from benchmarks.scan_accuracy import read_rows
from exports.pdf.manifest import ScannablePaper
from exports.pdf.page_layout import (
    SPARE_SHEET_TOKEN,
    AnswerLayout,
    Box,
    PageCode,
    PageLayout,
    PaperLayout,
    WorkRegion,
    get_id_cells,
    get_identity_box,
)
from exports.pdf.papers import Paper, Question
from scanning.errors import ScanFileError
from scanning.readings import PageKind, PageReading, ScannedPage
from tests.scanning.reading_factories import build_id_probabilities, build_reading

NAMED, OTHER, UNNAMED = "A" * 16, "B" * 16, "C" * 16
BOX = Box(5, 5, 10, 10)
# Page 1 has the study's posterior and mean. Page 2 has its other two parts, the odds and the paper task.
POSTERIOR, MEAN = ["A", "9", "5", ""], ["0.643"]


@cache
def build_paper(token, code, name="", student_id=""):
    study = bank()["beta-binomial-study"].given(a=2, b=2, x=7, n=10, m=5, level=0.95)
    variants = [study, bank()["posterior-odds"].draw(1), bank()["error-base-rate"].draw(1)]
    identity = {} if name else {"id_cells": get_id_cells("a4"), "identity_box": get_identity_box("a4")}
    answers = [AnswerLayout(number=number, box=BOX) for number in range(1, 6)]
    pages = [
        PageLayout(answers=answers[:2], **identity),
        PageLayout(answers=answers[2:], work_regions=[WorkRegion(number=6, box=BOX)], **identity),
    ]
    paper = Paper(tuple(Question(variant, variant.points) for variant in variants), code, name, student_id)
    return ScannablePaper(paper, PaperLayout(token=token, size="a4", pages=pages))


def describe_page(token=NAMED, number=1, answers=None, student_id="", digest=None):
    answers = {1: POSTERIOR, 2: MEAN} if answers is None and number == 1 else answers or {}
    return {"token": token, "number": number, "answers": answers, "student_id": student_id, "digest": digest}


def read_described_pages(path, layouts, start_index=0):
    if not path.read_bytes().startswith(b"["):
        raise ScanFileError("The file is damaged.")
    image = io.BytesIO()
    Image.new("L", (1260, 200), 255).save(image, "JPEG")
    for index, page in list(enumerate(json.loads(path.read_bytes())))[start_index:]:
        has_id_cells = page["token"] in (UNNAMED, SPARE_SHEET_TOKEN)
        reading = PageReading(
            answers=build_reading(page["answers"], 0.999).answers,
            id_probabilities=build_id_probabilities(page["student_id"], 1) if has_id_cells else (),
        )
        code = PageCode("a4", page["token"], page["number"]) if page["token"] else None
        kind, digest = PageKind.CODED if code else PageKind.UNREADABLE, page["digest"] or f"{path} {index}"
        yield ScannedPage(index, kind, image.getvalue(), 1260, 200, digest, code, bool(code), reading)


class Exam:
    def __init__(self, directory):
        self.directory, self.output = directory, directory / "out"
        self.papers = [
            build_paper(NAMED, "AAA-AAA", "=Ada <b>", "007"),
            build_paper(OTHER, "BBB-BBB", "Bo", "8"),
        ]

    def write_file(self, *pages):
        path = self.directory / f"{len(list(self.directory.iterdir()))}.pdf"
        path.write_text(json.dumps(pages))
        return path

    def run_scan(self, *arguments):
        return main(["scan", "manifest.json", *map(str, arguments), "--out", str(self.output)])

    def read_column(self, name, column):
        return [row[column] for row in read_rows(self.output / f"{name}.csv")]

    def type_cells(self, name, texts, column="confirmed", encoding="utf-8", **dialect):
        """Save the file with `texts`, which maps row indexes to cells, in `column`."""
        rows = read_rows(self.output / f"{name}.csv")
        for index, row in enumerate(rows):
            row[column] = texts.get(index, row.get(column, ""))
        with (self.output / f"{name}.csv").open("w", encoding=encoding, newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]), **dialect)
            writer.writeheader()
            writer.writerows(reversed(rows))


@pytest.fixture
def exam(tmp_path, monkeypatch):
    exam = Exam(tmp_path)
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    monkeypatch.setattr("scanning.offline.batches.scan_file", read_described_pages)
    monkeypatch.setattr(
        "bayes_practice.commands.scan.read_scannable_papers",
        lambda path: {paper.layout.token: paper for paper in exam.papers},
    )
    return exam


@pytest.fixture
def scanned_exam(exam):
    first_page = describe_page(answers={1: ["A", "9", "12", ""], 2: ["0.429"]})
    assert (
        exam.run_scan(exam.write_file(first_page, describe_page(number=2, answers={4: [""], 5: ["1:7"]})))
        == 0
    )
    return exam


@pytest.fixture
def unnamed_exam(exam):
    exam.papers = [build_paper(UNNAMED, "CCC-CCC")]
    (exam.directory / "roster.csv").write_text("Name,Student ID\nAda,012345\nBo,678901\n")
    return exam


def test_every_part_and_page_is_listed(exam):
    pages = [describe_page(), describe_page("Z" * 16), describe_page(None), describe_page(SPARE_SHEET_TOKEN)]
    assert exam.run_scan(exam.write_file(*pages)) == 0
    assert exam.read_column("answers", "problem") == ["1(a)", "1(b)", "1(c)", "1(d)", "2", "3"]
    assert exam.read_column("answers", "status") == ["accepted"] * 2 + ["missing"] * 4
    assert exam.read_column("pages", "status") == [
        *("placed", "missing", "missing", "missing", "foreign", "unreadable", "unidentified")
    ]
    assert exam.read_column("totals", "total") == ["", ""]


def test_names_stay_text(scanned_exam):
    assert scanned_exam.read_column("totals", "student") == ["'=Ada <b>", "Bo"]
    assert "=Ada &lt;b&gt;" in (scanned_exam.output / "review.html").read_text(encoding="utf-8")


def test_only_a_person_takes_a_mark_away(scanned_exam):
    assert scanned_exam.read_column("answers", "status") == ["review"] * 5 + ["manual"]
    assert scanned_exam.read_column("answers", "points") == [""] * 6
    assert scanned_exam.read_column("answers", "verdict")[:4] == [
        "wrong",
        "right (follow-through)",
        "",
        "blank",
    ]
    assert scanned_exam.read_column("answers", "mistake")[0] == "trials-for-failures"


@pytest.mark.parametrize(
    "dialect",
    [{}, {"delimiter": ";", "encoding": "cp1252"}, {"delimiter": "\t", "encoding": "utf-16"}],
    ids=["comma", "semicolon", "tab"],
)
def test_confirmed_answers_are_graded_with_follow_through(scanned_exam, dialect):
    typed = ["ok", "0,429", "blank", "OK", "wrong", "0,5"]
    scanned_exam.type_cells("answers", dict(enumerate(typed)), **dialect)
    saved = (scanned_exam.output / "answers.csv").read_bytes()
    assert scanned_exam.run_scan() == 0
    assert scanned_exam.read_column("answers", "confirmed") == typed
    assert scanned_exam.read_column("answers", "points") == ["0", "1", "0", "0", "0", "0.5"]
    assert scanned_exam.read_column("totals", "total") == ["1.5", ""]
    assert [path.read_bytes() for path in scanned_exam.output.glob("backups/*")] == [saved]


def test_a_later_part_waits_for_the_part_that_it_may_follow_from(scanned_exam):
    scanned_exam.type_cells("answers", {1: "ok"})
    assert scanned_exam.run_scan() == 0
    assert scanned_exam.read_column("answers", "points")[1] == ""


@pytest.mark.parametrize(
    ("index", "typed"),
    [
        (1, "0.4z"),
        (1, "03/07/2027"),
        (1, "07-Mar"),
        (2, "ok"),
        (4, "01:03.3"),
        (4, "0.09375"),
        (5, "99"),
        (5, "ok"),
    ],
)
def test_an_unusable_cell_is_reported_and_kept(scanned_exam, capsys, index, typed):
    scanned_exam.type_cells("answers", {index: typed})
    assert scanned_exam.run_scan() == 1
    row = read_rows(scanned_exam.output / "answers.csv")[index]
    assert (row["confirmed"].removeprefix("'"), row["points"]) == (typed, "")
    assert row["note"]
    assert row["note"] in capsys.readouterr().err


def test_odds_are_protected_from_the_spreadsheet(scanned_exam):
    scanned_exam.type_cells("answers", {4: "1:3.25"})
    assert (scanned_exam.run_scan(), scanned_exam.run_scan()) == (0, 0)
    row = read_rows(scanned_exam.output / "answers.csv")[4]
    assert (row["reading"], row["confirmed"], row["status"]) == ("'1:7", "'1:3.25", "confirmed")


def test_added_columns_and_the_typing_of_a_discarded_page_are_kept(scanned_exam):
    scanned_exam.type_cells("answers", {0: "ask Zoë"}, column="Comment")
    assert scanned_exam.run_scan() == 0
    scanned_exam.type_cells("answers", {1: "0.643"})
    scanned_exam.type_cells("pages", {0: "discard"})
    assert scanned_exam.run_scan() == 0
    rows = read_rows(scanned_exam.output / "answers.csv")
    unused = {(row["confirmed"], row["Comment"]) for row in rows if row["status"] == "unused"}
    assert unused == {("0.643", ""), ("", "ask Zoë")}
    assert scanned_exam.read_column("totals", "points_so_far")[0] == "0"


@pytest.mark.parametrize("content", ["student,confirmed\nAda,ok\n", "confirmed,id\nok,\n", "a,b\n", '"id'])
def test_a_file_that_cannot_be_matched_is_not_overwritten(scanned_exam, capsys, content):
    path = scanned_exam.output / "answers.csv"
    path.write_text(content)
    assert scanned_exam.run_scan() == 1
    assert path.read_text() == content
    assert "Nothing in it was changed" in capsys.readouterr().err


def test_an_answer_typed_for_a_missing_page_outlives_its_scan(exam):
    exam.run_scan(exam.write_file(describe_page(number=2)))
    exam.type_cells("answers", {1: "0.9"})
    assert exam.run_scan(exam.write_file(describe_page())) == 0
    assert exam.read_column("answers", "points")[:2] == ["2", "0"]


def test_the_same_file_or_page_twice_changes_nothing(exam):
    page = describe_page(digest="same")
    path = exam.write_file(page)
    exam.run_scan(path)
    before = {path: path.read_bytes() for path in exam.output.glob("*.csv")}
    assert exam.run_scan(path, exam.directory) == 0
    assert {path: path.read_bytes() for path in before} == before
    exam.run_scan(exam.write_file(page, page))
    assert (exam.output / "answers.csv").read_bytes() == before[exam.output / "answers.csv"]
    assert exam.read_column("pages", "status")[-2:] == ["repeated"] * 2


def test_conflicting_scans_need_a_person(exam):
    exam.run_scan(
        exam.write_file(describe_page(), describe_page(), describe_page(answers={1: POSTERIOR, 2: ["0.1"]}))
    )
    assert exam.read_column("pages", "status")[:3] == ["placed", "duplicate", "conflict"]
    assert exam.read_column("answers", "status")[:2] == ["review"] * 2
    exam.type_cells("pages", {2: "discard"})
    exam.run_scan()
    assert exam.read_column("answers", "status")[:2] == ["accepted"] * 2


def test_a_corrupt_or_absent_file_does_not_stop_the_others(exam, capsys):
    (exam.directory / "bad.pdf").write_text("damaged")
    assert exam.run_scan(exam.directory / "bad.pdf", "absent.pdf", exam.write_file(describe_page())) == 1
    errors = capsys.readouterr().err
    assert "bad.pdf: The file is damaged." in errors
    assert "absent.pdf: No such file" in errors
    assert exam.read_column("pages", "status")[:2] == ["error", "placed"]


def test_a_failed_run_resumes(exam, monkeypatch):
    def fail_after_one_page(path, layouts, start_index):
        yield next(read_described_pages(path, layouts, start_index))
        raise ScanFileError("Reading stopped.")

    monkeypatch.setattr("scanning.offline.batches.scan_file", fail_after_one_page)
    path = exam.write_file(describe_page(), describe_page(number=2))
    assert (exam.run_scan(path), exam.run_scan(path)) == (1, 1)
    assert exam.read_column("pages", "status")[1:3] == ["placed"] * 2


def test_an_unreadable_page_can_be_placed(exam):
    exam.run_scan(exam.write_file(describe_page(None)))
    exam.type_cells("pages", {4: "bbb-bbb 1"})
    assert exam.run_scan() == 0
    assert exam.read_column("answers", "student")[0] == "Bo"
    assert exam.read_column("answers", "status")[:3] == ["review", "review", "missing"]


def test_the_directory_of_another_manifest_is_refused(scanned_exam, capsys):
    scanned_exam.papers.pop()
    assert scanned_exam.run_scan() == 1
    assert "another manifest" in capsys.readouterr().err


@pytest.mark.parametrize("has_roster", [True, False])
def test_a_student_of_an_unnamed_version_is_only_proposed(unnamed_exam, has_roster):
    exam, options = unnamed_exam, ["--roster", unnamed_exam.directory / "roster.csv"] * has_roster
    pages = [
        describe_page(UNNAMED, number, student_id=text) for number in (1, 2) for text in ("012345", "678901")
    ]
    assert exam.run_scan(exam.write_file(*pages), *options) == 0
    assert exam.read_column("pages", "status") == ["unidentified"] * 4
    assert exam.read_column("pages", "student_id") == ["012345"] * 2 + ["678901"] * 2
    assert set(exam.read_column("answers", "student_id")) == {""}

    # The spreadsheet drops the leading zero of the first student.
    exam.type_cells("pages", {0: "12345", 1: "12345.0"}, column="student_id")
    exam.type_cells("pages", dict.fromkeys(range(4), "ok"))
    assert exam.run_scan() == 0
    assert exam.read_column("pages", "status") == ["placed"] * 4
    assert exam.read_column("totals", "student_id") == ["012345", "678901"]


def test_an_ok_never_confirms_a_later_proposal(unnamed_exam):
    exam = unnamed_exam
    exam.run_scan(exam.write_file(describe_page(UNNAMED, student_id="0123?5")))
    exam.type_cells("pages", {0: "ok"})
    assert (exam.run_scan("--roster", exam.directory / "roster.csv"), exam.run_scan()) == (1, 1)
    assert exam.read_column("pages", "status")[0] == "unidentified"


@pytest.mark.parametrize(("cell", "exit_status"), [("0.4290", 0), ("0,429", 0), ("429", 0), ("0.643", 1)])
def test_an_ok_does_not_confirm_an_edited_reading(scanned_exam, cell, exit_status):
    scanned_exam.type_cells("answers", {1: "ok"})
    assert scanned_exam.run_scan() == 0
    scanned_exam.type_cells("answers", {1: cell}, column="reading")
    assert (scanned_exam.run_scan(), scanned_exam.run_scan()) == (exit_status, exit_status)
    assert scanned_exam.read_column("answers", "status")[1] == ("review" if exit_status else "confirmed")


def test_points_in_the_wrong_column_are_reported(scanned_exam, capsys):
    scanned_exam.type_cells("answers", {5: "0.75"}, column="points")
    assert scanned_exam.run_scan() == 1
    assert "“0.75” was typed in “points”" in capsys.readouterr().err
