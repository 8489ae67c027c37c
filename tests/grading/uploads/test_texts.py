"""Scripts and notebooks are shown as text, and other types of file are refused with advice."""

import base64
import gzip
import io
import json
import random
import zipfile

import openpyxl
import pytest

from grading.uploads.conversion.formats import detect_format
from grading.uploads.conversion.images import has_location
from grading.uploads.conversion.previews import TRUNCATION_NOTE
from grading.uploads.conversion.texts import convert_text
from grading.uploads.limits import MAX_PAGE_COUNT, MAX_PREVIEW_CHARACTERS, MAX_TEXT_BYTES, UploadError
from tests.grading.uploads.samples import (
    encode_image,
    find_red_corner,
    make_notebook,
    make_photograph,
    make_picture,
    make_plot_output,
)

FRENCH_SCRIPT = "# Densité a posteriori, modèle bêta\nx <- rbeta(10, 2, 3)"
PLOT_OUTPUT = make_plot_output(encode_image(make_picture(), "PNG"))


def make_archive():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("answer.pdf", "\n%PDF-1.4")
    return buffer.getvalue()


def make_workbook():
    openpyxl.Workbook().save(buffer := io.BytesIO())
    return buffer.getvalue()


def list_blocks(content):
    return [(block["kind"], block["text"]) for block in convert_text(content).preview]


@pytest.mark.parametrize(
    ("text", "encoding", "newline"),
    [
        (FRENCH_SCRIPT, "utf_8", "\n"),
        (FRENCH_SCRIPT, "utf_8_sig", "\r\n"),
        (FRENCH_SCRIPT, "utf_16", "\r\n"),
        (FRENCH_SCRIPT, "cp1252", "\r"),
        ("# The posterior’s mean is “about” 0.3 ± 0.1 – see below\nx <- 1", "cp1252", "\r\n"),
        ("# Апостериорное распределение для доли успехов\nx <- 1", "cp1251", "\r\n"),
        ("# 事後分布の平均と分散を計算します。\nx <- 1", "cp932", "\r\n"),
    ],
)
def test_a_script_is_shown_in_its_encoding(text, encoding, newline):
    assert list_blocks(text.replace("\n", newline).encode(encoding)) == [("code", text)]


@pytest.mark.parametrize("text", ["BMI <- 22", 'magic = "%PDF-1.4"', '{"metadata": 1}', "ID3 = 4", "x < 3"])
def test_text_that_resembles_another_format_is_text(text):
    assert (detect_format(text.encode()), list_blocks(text.encode())) == ("text", [("code", text)])


def test_a_long_script_is_truncated_with_a_note():
    assert list_blocks(b"x" * 100_000) == [("code", "x" * MAX_PREVIEW_CHARACTERS), ("note", TRUNCATION_NOTE)]


def test_a_notebook_shows_cells_text_and_plots_in_order():
    content = make_notebook(
        {"output_type": "stream", "text": ["\x1b[31mmean\x1b[0m\n", "0.3 \0\ud800"]},
        PLOT_OUTPUT,
        {"output_type": "execute_result", "data": {"text/html": "<b>table</b>", "text/plain": "table"}},
        {"output_type": "display_data", "data": {"image/svg+xml": "<svg/>", "text/plain": "<Figure>"}},
        make_plot_output(b"nonsense"),
        {"output_type": "error", "ename": "NameError", "evalue": "draws"},
    )
    assert list_blocks(content) == [
        ("markdown", "The mean is\n$\\theta$."),
        ("code", "plot(draws)"),
        ("output", "mean\n0.3 \ufffd\ufffd"),
        ("page", "1"),
        ("output", "table"),
        ("note", "An interactive, HTML or SVG output is not shown."),
        ("note", "A damaged or oversized plot is not shown."),
        ("output", "NameError: draws"),
    ]
    converted = convert_text(content)
    assert (converted.content, find_red_corner(converted.pages[0])) == (None, "top left")


def test_a_long_log_does_not_hide_later_plots():
    log = {"output_type": "stream", "text": "Iteration\n" * 10_000}
    converted = convert_text(make_notebook(log, *[PLOT_OUTPUT] * (MAX_PAGE_COUNT + 1)))
    assert len(converted.pages) == MAX_PAGE_COUNT
    assert converted.preview[-1]["text"] == "Only the first 40 plots are shown."


def test_a_photograph_in_a_notebook_loses_its_location_in_the_download():
    download = convert_text(make_notebook(make_plot_output(make_photograph(), "image/jpeg"))).content
    encoded = json.loads(download)["cells"][1]["outputs"][0]["data"]["image/jpeg"]
    assert not has_location(base64.b64decode(encoded))


REFUSED_FILES = {
    "empty": (lambda: b"", "is empty"),
    "blank": (lambda: b" \r\n", "is blank"),
    "workbook": (make_workbook, "export it as a PDF"),
    "rtf": (lambda: rb"{\rtf1 answer}", "export it as a PDF"),
    "zip": (make_archive, "an archive"),
    "rds": (lambda: gzip.compress(b"data"), "compressed file"),
    "video": (lambda: b"\0\0\0\x14ftypqt  \0\0\0\0", "still photograph"),
    "svg": (lambda: b'<?xml version="1.0"?>\n<!-- plot -->\n<svg>', "Save the plot as PNG"),
    "html": (lambda: b"<!doctype html><p>Knitted", "print it to a PDF"),
    "binary": (lambda: random.Random(0).randbytes(5000), "This type of file"),
    "zeros": (lambda: bytes(5000), "This type of file"),
    "data": (lambda: b"1\n" * MAX_TEXT_BYTES, "limit of 5 MB"),
    "truncated notebook": (lambda: make_notebook()[:-20], "notebook is damaged"),
    "odd notebook": (lambda: b'{"cells": [{"cell_type": "code", "source": 3}]}', "notebook is damaged"),
    "blank notebook": (lambda: b'{"cells": []}', "notebook is blank"),
}


@pytest.mark.parametrize("name", REFUSED_FILES)
def test_a_refusal_says_what_to_do(name):
    build_content, message = REFUSED_FILES[name]
    content = build_content()
    with pytest.raises(UploadError, match=message):
        convert_text(content) if detect_format(content) == "text" else None
