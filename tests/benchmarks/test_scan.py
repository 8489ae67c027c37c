"""The simulator, and one exam from `print` through handwriting and `scan` to its totals."""

import re
from random import Random

import numpy as np
import pytest

from bayes_engine import bank
from bayes_engine.answer_types import ANSWER_TYPES
from bayes_engine.tables import write_csv
from bayes_practice.cli import main
from benchmarks.scan import POOL, PROBLEMS
from benchmarks.scan_accuracy import Accuracy, read_rows
from benchmarks.simulation.answers import simulate_answer
from benchmarks.simulation.digits import DigitFileError, load_digits
from benchmarks.simulation.exams import Batch, Device, print_exam, take_exam, write_batch
from benchmarks.simulation.handwriting import PageWriter, WritingStyle
from exports.pdf.page_layout import Box


def test_the_benchmark_has_every_kind_of_answer_and_a_third_are_wrong():
    parts, rng = [bank()[slug].draw(1) for slug in PROBLEMS + POOL], Random(1)
    assert {part.answer_type.kind for part in parts} == set(ANSWER_TYPES) - {"written", "parts"}
    answers = [simulate_answer(part, rng) for part in parts[:-2] * 15]
    assert all(answer.is_right == answer.behaviour.endswith("right") for answer in answers)
    assert 0.28 < sum(not answer.is_right for answer in answers) / len(answers) < 0.45


@pytest.mark.parametrize(("side", "names"), [(8, ("images", "labels")), (64, ("x_test", "y_test"))])
def test_digits_of_any_size_fill_a_cell(tmp_path, side, names):
    images = np.zeros((10, side, side), np.uint8)
    images[:, :, side // 4 : side // 2] = 16
    np.savez(tmp_path / "digits.npz", **dict(zip(names, (images, np.arange(10)), strict=True)))
    page = np.full((200, 200), 255, np.uint8)
    writer = PageWriter(page, 254, WritingStyle.from_seed(1), load_digits(tmp_path / "digits.npz"), Random(1))
    writer.write_character("1", Box(5, 5, 7, 9))
    assert 30 < np.count_nonzero(page.min(axis=1) < 160) < 90


def test_digits_that_are_stretched_to_their_squares_are_narrowed(tmp_path):
    images = np.ones((10, 16, 16), np.uint8)
    images[:, 3:-3, 3:-3] = 0
    images[1, 1:] = images[1, 0, 1:] = 1
    images[1, 0, 0] = 0
    np.savez(tmp_path / "digits.npz", images=images, labels=np.arange(10, dtype=np.uint64))
    digits = load_digits(tmp_path / "digits.npz")
    aspects = {digit: np.mean(digits[digit][0].max(axis=0) > 127) for digit in "01"}
    assert aspects == pytest.approx({"0": 0.65, "1": 0.13}, abs=0.05)


def test_a_file_without_digits_is_refused(tmp_path):
    np.savez(tmp_path / "digits.npz", images=np.ones((10, 8, 9), np.uint8), labels=np.arange(10))
    with pytest.raises(DigitFileError, match="must be uint8 squares"):
        load_digits(tmp_path / "digits.npz")


@pytest.mark.slow
def test_an_exam_is_printed_scanned_and_confirmed(tmp_path):
    problems = ["beta-mean", "posterior-odds", "which-is-conjugate", "normal-credible"]
    student_ids, output = ["1001", "1002", "1003"], tmp_path / "marks"
    manifest = print_exam(tmp_path / "exam", f'title = "Quiz"\nproblems = {problems}', student_ids)
    sheets = list(take_exam(manifest, student_ids, Random(1)))
    batches = [
        Batch(tmp_path / "stack.pdf", Device(".pdf", "grey", 200, 1, is_duplex=True), 0, sheets[::2]),
        Batch(tmp_path / "stack.tif", Device(".tif", "bilevel", 300, 1), 0, sheets[1::2]),
    ]
    for batch in batches:
        write_batch(batch, None, seed=1)
    (tmp_path / "corrupt.pdf").write_bytes(b"%PDF-1.7\n")
    files = [tmp_path / "corrupt.pdf", *(batch.path for batch in batches)]
    assert main(["scan", str(manifest), *map(str, files), "--out", str(output)]) == 1

    accuracy = Accuracy()
    accuracy.add_run(output, sheets, batches)
    counts = {name: rate.count for name, rate in accuracy.rates.items()}
    assert (counts["misplaced"], counts["lost"], counts["scanner placed"]) == (0, 0, len(sheets))
    assert counts["automatic"] > 0
    sources = re.findall(r'src="(.+?)"', (output / "review.html").read_text(encoding="utf-8"))
    assert sum((output / source).is_file() for source in sources if "-answer" in source) == 12

    answers = {
        (sheet.student_id, str(number)): answer
        for sheet in sheets
        for number, answer in sheet.answers.items()
    }
    typed = [
        (row["id"], answers[row["student_id"], row["problem"]].text or "blank")
        for row in read_rows(output / "answers.csv")
        if row["status"] == "review" or not answers[row["student_id"], row["problem"]].is_right
    ]
    (output / "answers.csv").write_bytes(write_csv([("id", "confirmed"), *typed], separator=";"))
    assert main(["scan", str(manifest), "--out", str(output)]) == 0
    assert {row["student_id"]: int(row["total"]) for row in read_rows(output / "totals.csv")} == {
        student_id: sum(answers[student_id, number].is_right for number in "1234")
        for student_id in student_ids
    }
