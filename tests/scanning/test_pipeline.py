"""Scanning files, through the real worker process."""

import io
import subprocess
import sys
import zlib

import numpy as np
import pillow_heif
import pypdf
import pypdfium2 as pdfium
import pytest
from PIL import ExifTags, Image

from exports.pdf.page_layout import ID_CELL_COUNT, SPARE_SHEET_TOKEN
from scanning import limits
from scanning.decoding import documents, pdfs
from scanning.errors import ScanFileError
from scanning.pipeline import count_pages, scan_file
from scanning.readings import PageKind
from scanning.worker import process
from tests.grading.uploads.samples import make_pdf, make_png_header
from tests.scanning.samples import (
    LAYOUTS,
    assert_is_read,
    draw_page,
    edit_pdf,
    encode_images,
    resample_page,
)

SLOW_DRAWING = b"0 0 m 200 100 l 0 100 l f\n" * 20_000


@pytest.fixture
def write_file(tmp_path):
    def write_content(content):
        path = tmp_path / "scan é"
        path.write_bytes(content)
        return path

    return write_content


@pytest.fixture
def scan_content(write_file):
    return lambda content, **options: list(scan_file(write_file(content), LAYOUTS, **options))


@pytest.fixture
def set_limit(monkeypatch):
    """Return a function that sets a limit for the workers of this test."""
    process.stop_idle_workers()
    yield lambda name, value: monkeypatch.setattr(limits, name, value)
    process.stop_idle_workers()


def make_image(page_number=1, mode="L", dpi=150):
    pixels = resample_page(draw_page(page_number), dpi)
    if mode == "I;16":
        return Image.fromarray(pixels.astype(np.uint16) * 257)
    if mode == "RGBA":
        return Image.fromarray(np.dstack([0 * pixels] * 3 + [255 - pixels]))
    return Image.fromarray(pixels).convert(mode, dither=Image.Dither.NONE)


def make_stack(image_format, mode="L", **options):
    return encode_images([make_image(number, mode) for number in (2, 3, 1)], image_format, **options)


def join_pdfs(*contents):
    with pdfium.PdfDocument.new() as document:
        for content in contents:
            with pdfium.PdfDocument(content) as part:
                document.import_pages(part)
        document.save(buffer := io.BytesIO())
    return buffer.getvalue()


def encrypt_pdf(password):
    writer = pypdf.PdfWriter(clone_from=io.BytesIO(encode_images([make_image()], "PDF")))
    writer.encrypt(password, "owner")
    writer.write(buffer := io.BytesIO())
    return buffer.getvalue()


def make_image_pdf(pixels, keys, matrix="595 0 0 842 0 0", drawing=""):
    """Return a PDF of the bilevel `pixels`, whose image has the further dictionary `keys`."""
    data = zlib.compress(np.packbits(pixels > 127, axis=1).tobytes())
    image_keys = f"/Subtype/Image/Width {pixels.shape[1]}/Height {pixels.shape[0]}/BitsPerComponent 1{keys}"
    commands = f"q {matrix} cm /I Do Q {drawing}"
    return b"".join(
        [
            b"%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n",
            b"2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n",
            b"3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Contents 4 0 R",
            b"/Resources<</XObject<</I 5 0 R>>>>>>endobj\n",
            f"4 0 obj<</Length {len(commands)}>>stream\n{commands}\nendstream endobj\n".encode(),
            f"5 0 obj<<{image_keys}/Filter/FlateDecode/Length {len(data)}>>stream\n".encode(),
            data,
            b"\nendstream endobj\ntrailer<</Root 1 0 R>>\n%%EOF\n",
        ]
    )


@pytest.mark.parametrize(
    ("image_format", "mode", "options"),
    [
        ("PDF", "RGB", {"resolution": 150}),
        ("PDF", "1", {"resolution": 72}),
        ("TIFF", "1", {"compression": "group4"}),
        ("TIFF", "P", {"compression": "tiff_lzw"}),
        ("TIFF", "RGB", {"compression": "jpeg"}),
        ("TIFF", "I;16", {"big_tiff": True}),
    ],
)
def test_the_pages_of_a_file_are_read_in_order(write_file, image_format, mode, options):
    path = write_file(make_stack(image_format, mode, **options))
    pages = list(scan_file(path, LAYOUTS))
    assert count_pages(path) == len({page.digest for page in pages}) == 3
    assert [page.index for page in pages] == [0, 1, 2]
    for page, page_number in zip(pages, (2, 3, 1), strict=True):
        assert_is_read(page, page_number)
    assert list(scan_file(path, LAYOUTS, start_index=2)) == pages[2:]


@pytest.mark.parametrize(
    ("image_format", "mode", "dpi"),
    [
        ("JPEG", "CMYK", 150),
        ("JPEG", "L", 600),
        ("PNG", "RGBA", 150),
        ("PNG", "I;16", 150),
        ("PDF", "CMYK", 150),
    ],
)
def test_a_single_image_is_read(scan_content, image_format, mode, dpi):
    (page,) = scan_content(encode_images([make_image(1, mode, dpi)], image_format))
    assert_is_read(page)


def test_a_heic_photograph_is_read(scan_content):
    pillow_heif.from_pillow(make_image()).save(buffer := io.BytesIO(), enc_params={"preset": "ultrafast"})
    assert_is_read(*scan_content(buffer.getvalue()))


def test_the_preview_of_a_photograph_is_not_a_page(scan_content):
    assert_is_read(*scan_content(encode_images([make_image(1), make_image(2)], "MPO")))


def test_a_tiff_thumbnail_is_not_a_page(scan_content):
    thumbnail = make_image().reduce(8)
    thumbnail.encoderinfo = {"tiffinfo": {ExifTags.Base.NewSubfileType: 1}}
    pages = scan_content(encode_images([make_image(1), thumbnail, make_image(2)], "TIFF"))
    assert [page.code.page_number for page in pages] == [1, 2]


@pytest.mark.parametrize("image_format", ["TIFF", "PDF"])
def test_a_fax_with_oblong_pixels_is_read(scan_content, image_format):
    image = make_image(dpi=200)
    fax = image.resize((image.width, image.height // 2)).convert("1", dither=Image.Dither.NONE)
    assert_is_read(*scan_content(encode_images([fax], image_format, dpi=(200, 100))))


@pytest.mark.parametrize("image_format", ["JPEG", "TIFF"])
def test_the_exif_orientation_is_applied(scan_content, image_format):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 5
    assert_is_read(*scan_content(encode_images([np.asarray(make_image()).T], image_format, exif=exif)))


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
@pytest.mark.parametrize(
    "matrix", ["595 0 0 842 0 0", "595 0 0 -842 0 842", "0 842 -595 0 595 0", "0 842 595 0 0 0"]
)
def test_an_extracted_image_is_oriented_as_pdfium_renders_it(write_file, matrix, rotation):
    pixels = np.full((80, 60), 255, np.uint8)
    pixels[:20, :30] = 0
    content = make_image_pdf(pixels, "/ColorSpace/DeviceGray", matrix)
    path = write_file(edit_pdf(content, lambda document, page: page.set_rotation(rotation)))
    document = pdfs.PdfDocument(path)
    extracted = Image.fromarray(document.decode_page(0))
    document.close()
    with pdfium.PdfDocument(path) as reference:
        rendered = reference[0].render(0.2).to_pil().convert("L")
    assert max(extracted.size) < 200
    assert extracted.width / extracted.height == pytest.approx(rendered.width / rendered.height, rel=0.07)
    assert np.abs(np.asarray(extracted.resize(rendered.size), int) - np.asarray(rendered)).mean() < 5


@pytest.mark.parametrize(
    ("keys", "is_inverted"),
    [
        ("/ColorSpace/DeviceGray/Decode[1 0]", True),
        ("/ColorSpace[/Indexed/DeviceRGB 1<ffffff000000>]", True),
        ("/ImageMask true", False),
        ("/ImageMask true/Decode[1 0]", True),
    ],
)
def test_a_bilevel_image_is_read_in_either_polarity(scan_content, keys, is_inverted):
    pixels = np.asarray(make_image())
    assert_is_read(*scan_content(make_image_pdf(255 - pixels if is_inverted else pixels, keys)))


def test_what_is_drawn_over_an_image_is_read(scan_content):
    pixels = np.asarray(make_image())
    (page,) = scan_content(make_image_pdf(pixels, "/ColorSpace/DeviceGray", drawing="342 285 16 16 re f"))
    assert page.reading.answers[2][0].candidates[0].text == "A"


def test_an_invisible_text_layer_does_not_change_a_page(scan_content):
    plain, recognised = (
        scan_content(make_image_pdf(np.asarray(make_image()), "/ColorSpace/DeviceGray", drawing=drawing))
        for drawing in ("", "BT 3 Tr /F 12 Tf 90 600 Td (prior) Tj ET")
    )
    assert recognised == plain


def test_a_pdf_is_reopened_to_empty_its_cache(write_file, monkeypatch):
    monkeypatch.setattr(pdfs, "_MAX_CACHED_BYTES", 1000)
    document = pdfs.PdfDocument(write_file(encode_images([make_image()], "PDF")))
    pixels, first_handle = document.decode_page(0), document._document
    assert np.array_equal(document.decode_page(0), pixels)
    assert document._document is not first_handle
    document.close()


def test_a_crop_box_selects_one_page_of_two(scan_content):
    content = encode_images([np.hstack([make_image(1), make_image(2)])], "PDF", resolution=150)
    (page,) = scan_content(edit_pdf(content, lambda document, page: page.set_cropbox(595, 0, 1190, 842)))
    assert_is_read(page, 2)


def test_a_pdf_that_opens_without_a_password_is_read(scan_content):
    assert_is_read(*scan_content(encrypt_pdf("")))


def test_a_spare_sheet_needs_no_layout_and_a_foreign_page_is_not_read(scan_content):
    images = [resample_page(draw_page(token=token)) for token in (SPARE_SHEET_TOKEN, "Z" * 16)]
    spare, foreign = scan_content(encode_images(images, "TIFF"))
    assert len(spare.reading.id_probabilities) == ID_CELL_COUNT
    assert (foreign.code.token, foreign.is_registered, foreign.reading.answers) == ("Z" * 16, True, {})


BAD_FILES = {
    "empty": (lambda: b"", "is empty"),
    "text": (lambda: b"student,mark\n", "not supported"),
    "zip": (lambda: b"PK\x03\x04" + make_pdf(), "ZIP archive"),
    "encrypted": (lambda: encrypt_pdf("secret"), "needs a password"),
    "corrupt pdf": (lambda: b"%PDF-1.7\nnothing\n%%EOF", "damaged"),
    "truncated pdf": (lambda: make_stack("PDF")[:-40_000], "incomplete"),
    "truncated tiff": (lambda: make_stack("TIFF", compression="tiff_lzw")[:-5000], "incomplete"),
    "truncated jpeg": (lambda: encode_images([make_image()], "JPEG")[:-5000], "incomplete"),
    "truncated png": (lambda: encode_images([make_image()], "PNG")[:-5000], "incomplete"),
    "too many pixels": (lambda: make_png_header(30_000, 30_000), "30,000 × 30,000 pixels"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_is_refused_with_its_cause(scan_content, name):
    make_content, message = BAD_FILES[name]
    with pytest.raises(ScanFileError, match=message):
        scan_content(make_content())


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(ScanFileError, match="cannot be opened"):
        count_pages(tmp_path / "missing.pdf")


@pytest.mark.parametrize("limit", ["MAX_FILE_BYTES", "MAX_PAGE_COUNT"])
def test_an_oversized_file_is_refused(write_file, monkeypatch, limit):
    monkeypatch.setattr(documents, limit, 2)
    with pytest.raises(ScanFileError, match="over the limit"):
        documents.open_document(write_file(make_pdf(page_count=3)))


@pytest.mark.parametrize("damage", ["header", "truncated"])
def test_a_damaged_image_costs_one_page_and_is_not_blank(scan_content, damage):
    content = make_stack("PDF")
    start = content.index(b"\xff\xd8\xff")
    start, end = (
        (start, start + 600) if damage == "header" else (start + 700, content.index(b"endstream", start) - 1)
    )
    damaged, *others = scan_content(content[:start] + bytes(end - start) + content[end:])
    assert damaged.kind == PageKind.UNREADABLE
    assert [page.code.page_number for page in others] == [3, 1]


@pytest.mark.slow
def test_a_page_over_a_limit_costs_only_itself(scan_content, set_limit):
    set_limit("MAX_CPU_SECONDS", 0.6)
    first, second = scan_content(join_pdfs(make_pdf(SLOW_DRAWING), encode_images([make_image()], "PDF")))
    assert (first.kind, first.image) == (PageKind.UNREADABLE, b"")
    assert "more than 0.6 seconds" in first.error
    assert_is_read(second)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [("TIMEOUT_SECONDS", 0.2, "timed out"), ("MAX_MEMORY_BYTES", 2**20, "1 MB of memory")],
)
def test_a_file_over_a_limit_is_refused(scan_content, set_limit, limit, value, message):
    set_limit(limit, value)
    with pytest.raises(ScanFileError, match=message):
        scan_content(make_pdf(SLOW_DRAWING))


@pytest.mark.slow
def test_a_file_of_pages_over_a_limit_is_abandoned(scan_content, set_limit):
    set_limit("MAX_CPU_SECONDS", 0.1)
    set_limit("MAX_CRASH_COUNT", 2)
    with pytest.raises(ScanFileError, match="stopped at page 2"):
        scan_content(make_pdf(SLOW_DRAWING, page_count=5))


@pytest.mark.slow
def test_files_share_a_worker_and_a_killed_one_costs_no_page(write_file):
    path = write_file(make_stack("TIFF"))
    process.stop_idle_workers()
    count_pages(path)
    (worker,) = process._idle_workers
    pages = scan_file(path, LAYOUTS)
    next(pages)
    assert not process._idle_workers
    worker._process.kill()
    assert [page.code.page_number for page in pages] == [3, 1]


def test_closing_a_scan_early_stops_its_worker(write_file):
    path = write_file(make_stack("TIFF"))
    count_pages(path)
    worker = next(iter(process._idle_workers))
    pages = scan_file(path, LAYOUTS)
    next(pages)
    pages.close()
    assert not worker.is_running


@pytest.mark.slow
def test_a_busy_worker_exits_with_its_parent(write_file):
    """The worker's standard error is this test's pipe, which reaches its end only when both have exited."""
    script = """
import os, sys, tempfile
from scanning import pipeline
tempfile.TemporaryFile = lambda: sys.stdout
next(pages := pipeline.scan_file(sys.argv[1], {}))
print(sorted({"cv2", "pypdfium2", "zxingcpp", "PIL"} & set(sys.modules)), flush=True)
os._exit(0)
"""
    path = write_file(join_pdfs(make_pdf(), make_pdf(SLOW_DRAWING * 20)))
    assert subprocess.check_output([sys.executable, "-c", script, path], timeout=25).strip() == b"[]"
