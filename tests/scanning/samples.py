"""Draws scannable pages from `page_layout` without Typst, and writes them to files."""

import io
from functools import cache

import cv2
import numpy as np
import pypdfium2 as pdfium
import zxingcpp
from PIL import Image

from exports.pdf.page_layout import (
    CORNER_MARK_SIZE,
    PAGE_DIMENSIONS,
    AnswerLayout,
    Box,
    CellRow,
    FieldLayout,
    PageCode,
    PageLayout,
    PaperLayout,
    get_code_box,
    get_corner_centres,
)
from scanning.readings import PIXELS_PER_MM

TOKEN = "ABCDEFGH12345678"
# The resolution of a drawn page, in pixels a millimetre.
SCALE = 10
# Each page has a dot at these positions, by which tests measure the error of a registration.
PROBES = ((40, 40), (170, 60), (105, 150), (45, 240))


def _make_answer(number, x, y):
    row, correction_row = (CellRow(box=Box(x, top, 35, 7), cell_count=5) for top in (y, y + 11))
    field = FieldLayout(has_options=True, row=row, correction_row=correction_row)
    return AnswerLayout(number=number, box=Box(x, y, 35, 18), fields=(field,))


PAGE_LAYOUT = PageLayout(answers=(_make_answer(1, 30, 80), _make_answer(2, 120, 190)))
LAYOUTS = {TOKEN: PaperLayout(token=TOKEN, size="a4", pages=(PAGE_LAYOUT,) * 9)}


def fill_box(image, box, level=0):
    x, y, width, height = (round(length * SCALE) for length in box)
    image[y : y + height, x : x + width] = level
    return image


def draw_page(page_number=1, size="a4", token=TOKEN):
    """Return a page of `PAGE_LAYOUT` at `SCALE`, on which option B of answer 1 is filled."""
    return _draw_page(PageCode(size, token, page_number)).copy()


@cache
def _draw_page(code):
    image = np.full([round(side * SCALE) for side in PAGE_DIMENSIONS[code.size][::-1]], 255, np.uint8)
    for centre in get_corner_centres(code.size):
        fill_box(image, (*np.subtract(centre, CORNER_MARK_SIZE / 2), CORNER_MARK_SIZE, CORNER_MARK_SIZE))
    for x, y in PROBES:
        fill_box(image, (x - 0.5, y - 0.5, 1, 1))
    for y in (55, 115, 125, 170, 225):
        cv2.putText(image, "The prior is Beta(3, 4).", (200, y * SCALE), cv2.FONT_HERSHEY_SIMPLEX, 1.5, 0, 2)
    for (field,) in (answer.fields for answer in PAGE_LAYOUT.answers):
        for cell in (*field.row.list_cells(), *field.correction_row.list_cells()):
            cv2.rectangle(image, [round(length * SCALE) for length in cell], 0, 2)
    fill_box(image, (37.6, 80.6, 5.8, 5.8), 30)
    barcode = zxingcpp.create_barcode(code.format_text(), zxingcpp.BarcodeFormat.QRCode, ec_level="Q")
    modules = np.array(zxingcpp.write_barcode_to_image(barcode, scale=6, add_quiet_zones=False))
    return fill_box(image, get_code_box(code.size), modules)


def resample_page(image, dpi=150):
    factor = dpi / 25.4 / SCALE
    return cv2.resize(cv2.blur(image, (3, 3)) if factor < 0.5 else image, None, fx=factor, fy=factor)


def encode_images(images, image_format, **options):
    first, *others = (image if isinstance(image, Image.Image) else Image.fromarray(image) for image in images)
    if others:
        options |= {"save_all": True, "append_images": others}
    first.save(buffer := io.BytesIO(), image_format, **options)
    return buffer.getvalue()


def edit_pdf(content, edit):
    """Return the PDF `content` after calling `edit` with the document and its first page."""
    with pdfium.PdfDocument(content) as document:
        page = document[0]
        edit(document, page)
        page.gen_content()
        document.save(buffer := io.BytesIO())
    return buffer.getvalue()


def decode_page(page):
    return cv2.imdecode(np.frombuffer(page.image, np.uint8), cv2.IMREAD_GRAYSCALE)


def measure_error(page):
    """Return the largest distance in millimetres between a probe of the scanned `page` and its position."""
    image, radius = decode_page(page), 4 * PIXELS_PER_MM
    errors = []
    for x, y in np.multiply(PROBES, PIXELS_PER_MM):
        window = cv2.GaussianBlur(image[y - radius : y + radius, x - radius : x + radius], (0, 0), 2)
        errors.append(np.hypot(*(np.add(cv2.minMaxLoc(window)[2], 0.5) - radius)))
    return max(errors) / PIXELS_PER_MM


def assert_is_read(page, page_number=1, tolerance=0.5):
    assert (page.error, page.code, page.is_registered) == ("", PageCode("a4", TOKEN, page_number), True)
    assert measure_error(page) < tolerance
    assert [field.candidates[0].text for (field,) in page.reading.answers.values()] == ["B", ""]
