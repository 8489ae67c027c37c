"""Identifying and registering decoded pages, in this process."""

import cv2
import numpy as np
import pytest
from PIL import Image

from exports.pdf.page_layout import PageCode
from scanning.pages import finish_page, identify_page
from scanning.readings import PageKind
from tests.scanning.samples import (
    PAGE_LAYOUT,
    SCALE,
    TOKEN,
    assert_is_read,
    decode_page,
    draw_page,
    fill_box,
    measure_error,
    resample_page,
)

MARK_BOXES = [(x, y, 8, 8) for x, y in ((7, 7), (195, 7), (195, 282), (7, 282))]


def scan_pixels(pixels, layout=PAGE_LAYOUT):
    return finish_page(identify_page(0, np.ascontiguousarray(pixels)), layout)


def rotate_page(image, degrees, scale=1.0, background=255):
    height, width = image.shape
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, scale)
    return resample_page(cv2.warpAffine(image, matrix, (width, height), borderValue=background))


def photograph_page(image):
    """Return `image` in perspective on a dark desk, with a shadow over its lower right."""
    corners = np.float32([(0, 0), (2100, 0), (2100, 2970), (0, 2970)])
    targets = np.float32([(300, 200), (1560, 260), (1720, 2250), (110, 2200)])
    transform = cv2.getPerspectiveTransform(corners, targets)
    photograph = cv2.warpPerspective(image, transform, (1800, 2400), borderValue=40)
    photograph[1300:, 900:] //= 2
    return cv2.GaussianBlur(photograph, (5, 5), 1)


def dither_page(image):
    return np.asarray(Image.fromarray((image * 0.9).astype(np.uint8)).convert("1").convert("L"))


def draw_back():
    """Return a back with show-through, noise, punched holes, a staple, a streak and an edge's shadow."""
    image = cv2.convertScaleAbs(cv2.blur(draw_page()[:, ::-1], (7, 7)), alpha=0.08, beta=220)
    cv2.circle(image, (120, 1085), 30, 20, cv2.FILLED)
    cv2.circle(image, (120, 1885), 30, 120, 3)
    cv2.line(image, (80, 220), (160, 140), 60, 6)
    image[:, 700:702], image[:, :25] = 150, 70
    return image


def add_noise(image):
    return cv2.add(image, np.random.default_rng(0).integers(-7, 8, image.shape, np.int8), dtype=cv2.CV_8U)


@pytest.mark.parametrize("dpi", [100, 150, 200, 240, 300, 400])
def test_a_page_is_read_at_any_resolution(dpi):
    page = scan_pixels(resample_page(draw_page(), dpi))
    assert_is_read(page)
    assert (page.width, page.height) == decode_page(page).shape[::-1] == (1260, 1782)


@pytest.mark.parametrize(
    ("degrees", "scale", "background"), [(180, 1, 255), (3, 0.94, 0), (90, 0.7, 255), (222, 0.6, 60)]
)
def test_a_rotated_and_shrunk_page_is_read(degrees, scale, background):
    assert_is_read(scan_pixels(rotate_page(draw_page(), degrees, scale, background)))


def test_a_letter_page_has_its_own_size():
    page = scan_pixels(resample_page(draw_page(size="letter")))
    assert (page.code.size, page.width, page.height) == ("letter", 1295, 1676)
    assert measure_error(page) < 0.5


def test_a_photograph_is_read():
    assert_is_read(scan_pixels(photograph_page(draw_page())))


@pytest.mark.parametrize("dpi", [150, 200, 300])
def test_a_dithered_page_is_read(dpi):
    assert_is_read(scan_pixels(dither_page(resample_page(draw_page(), dpi))))


@pytest.mark.parametrize("corner", range(4))
@pytest.mark.parametrize("degrade", [resample_page, photograph_page])
def test_one_mark_can_be_missing(corner, degrade):
    assert_is_read(scan_pixels(degrade(fill_box(draw_page(), MARK_BOXES[corner], 255))), tolerance=1)


def test_the_top_of_a_page_can_be_cropped_off():
    assert_is_read(scan_pixels(resample_page(draw_page()[18 * SCALE :])), tolerance=1)


@pytest.mark.parametrize("has_mark", [True, False])
@pytest.mark.parametrize("degrade", [resample_page, photograph_page])
def test_a_blot_is_not_taken_for_a_mark(has_mark, degrade):
    image = draw_page() if has_mark else fill_box(draw_page(), MARK_BOXES[0], 255)
    assert_is_read(scan_pixels(degrade(fill_box(image, (14, 16, 4, 4)))), tolerance=1)


def test_a_code_without_a_finder_pattern_is_found_by_the_marks():
    assert_is_read(scan_pixels(rotate_page(fill_box(draw_page(), (174, 272, 5, 5)), 181)))


def test_a_page_without_marks_is_identified_and_upright_but_not_read():
    image = draw_page()
    for box in MARK_BOXES:
        fill_box(image, box, 255)
    upright = resample_page(image)
    page = scan_pixels(np.rot90(upright))
    assert (page.code, page.is_registered, page.reading.answers) == (PageCode("a4", TOKEN, 1), False, {})
    assert cv2.absdiff(decode_page(page), upright).mean() < 1


def test_a_fit_that_no_cells_confirm_is_refused():
    page = scan_pixels(photograph_page(fill_box(draw_page(), (20, 70, 170, 150), 255)))
    assert (page.kind, page.is_registered, page.reading.answers) == (PageKind.CODED, False, {})


@pytest.mark.parametrize("second_number", [1, 2])
def test_two_pages_on_one_image_are_unreadable(second_number):
    page = scan_pixels(resample_page(np.hstack([draw_page(1), draw_page(second_number)])))
    assert (page.kind, page.code) == (PageKind.UNREADABLE, None)


def test_the_code_of_a_neighbouring_sheet_does_not_identify_a_page():
    page = scan_pixels(
        resample_page(np.hstack([draw_page(2)[:, -450:], draw_page(1), draw_page(3)[:, :500]]))
    )
    assert (page.kind, page.code) == (PageKind.UNREADABLE, None)


def test_a_mirrored_code_is_ignored():
    assert scan_pixels(resample_page(draw_page()[:, ::-1])).code is None
    duplex = np.minimum(draw_page(1), draw_page(2)[:, ::-1] // 2 + 128)
    assert scan_pixels(resample_page(duplex)).code.page_number == 1


@pytest.mark.parametrize("dpi", [150, 200, 300])
def test_a_back_is_blank_unless_it_has_faint_writing(dpi):
    image = draw_back()
    assert scan_pixels(add_noise(resample_page(image, dpi))).kind == PageKind.BLANK
    cv2.polylines(image, [np.array([(900, 1400), (930, 1400), (910, 1445)])], False, 195, 2)
    assert scan_pixels(add_noise(resample_page(image, dpi))).kind == PageKind.UNREADABLE


@pytest.mark.parametrize("dpi", [150, 200, 300])
def test_a_dithered_back_is_blank_unless_it_has_writing(dpi):
    image = np.full((2970, 2100), 255, np.uint8)
    assert scan_pixels(dither_page(resample_page(image, dpi))).kind == PageKind.BLANK
    cv2.polylines(image, [np.array([(900, 1400), (930, 1400), (910, 1445)])], False, 130, 3)
    assert scan_pixels(dither_page(resample_page(image, dpi))).kind == PageKind.UNREADABLE


def test_a_page_full_of_faint_writing_is_not_blank():
    image = np.full((2970, 2100), 245, np.uint8)
    for y in range(250, 2800, 45):
        cv2.putText(image, "posterior mean " * 4, (100, y), cv2.FONT_HERSHEY_SIMPLEX, 2, 205, 3)
    assert scan_pixels(add_noise(resample_page(image))).kind == PageKind.UNREADABLE


@pytest.mark.parametrize("box", [(0, 0, 210, 297), (80, 100, 30, 4)], ids=["black", "marker"])
def test_solid_ink_is_not_blank(box):
    image = fill_box(np.full((2970, 2100), 255, np.uint8), box)
    assert scan_pixels(resample_page(image)).kind == PageKind.UNREADABLE


@pytest.mark.parametrize("shape", [(1, 1), (1, 5000), (70000, 3), (300, 9000)], ids=str)
def test_an_image_of_any_shape_gets_a_result(shape):
    page = scan_pixels(np.random.default_rng(0).integers(0, 256, shape, np.uint8))
    assert page.kind == PageKind.UNREADABLE
    assert decode_page(page).shape == (page.height, page.width)


def test_the_digest_depends_on_the_pixels():
    images = [draw_page(), draw_page(), fill_box(draw_page(), (100, 100, 0.3, 0.3))]
    first, same, other = (scan_pixels(resample_page(image)).digest for image in images)
    assert first == same != other
