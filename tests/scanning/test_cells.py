import cv2
import numpy as np
import pytest

from exports.pdf.page_layout import AnswerLayout, Box, CellRow, PageLayout
from scanning.cells import MAX_CANDIDATES, read_page
from scanning.proposals import ACCEPTANCE_THRESHOLD
from scanning.readings import CHARACTERS, PIXELS_PER_MM, Candidate, FieldReading, PageReading
from tests.scanning.cell_images import FieldImage


def read_confident_text(page):
    """Return the text that is probable enough to be accepted, or None."""
    best = page.read_field().candidates[0]
    return best.text if best.probability >= ACCEPTANCE_THRESHOLD else None


def shift_image(page, x_mm, y_mm):
    page.image = np.roll(page.image, (round(y_mm * PIXELS_PER_MM), round(x_mm * PIXELS_PER_MM)), (0, 1))


@pytest.mark.parametrize("scale", [1, 10 / 7], ids=["standard", "large-print"])
@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("0.2345", "0.2345"),
        ("-6,89", "-6.89"),
        ("1:7", "1:7"),
        ("  42", "42"),
        ("4 2", "4 2"),
        ("0.5 .", "0.5"),
        ("", ""),
    ],
)
def test_characters_are_read(written, expected, scale):
    assert read_confident_text(FieldImage(scale=scale).write_text(written)) == expected


def add_shadow(image):
    return image * np.interp(np.arange(image.shape[1]), (190, 215), (0.45, 0.9))


def add_noise(image):
    return 0.85 * image + np.random.default_rng(0).normal(0, 7, image.shape)


def rotate_image(image):
    return cv2.warpAffine(
        image, cv2.getRotationMatrix2D((240, 150), 2, 1), image.shape[::-1], borderValue=255
    )


DEGRADATIONS = {
    "shadow": add_shadow,
    "noise": add_noise,
    "rotation": rotate_image,
    "blur": lambda image: cv2.GaussianBlur(image, (0, 0), 1.3),
    "bilevel": lambda image: 255 * (image > 140),
    "faint": lambda image: 140 + 0.45 * image,
}


@pytest.mark.parametrize("degradation", DEGRADATIONS)
@pytest.mark.parametrize(("written", "expected"), [("0.25", "0.25"), (" x", "B"), ("  #", "C")])
def test_a_degraded_scan_is_read(degradation, written, expected):
    page = FieldImage(has_options=expected.isalpha()).write_text(written)
    page.image = DEGRADATIONS[degradation](page.image).clip(0, 255).astype(np.uint8)
    assert read_confident_text(page) == expected


@pytest.mark.parametrize("offset", [(2.3, 0), (-2.3, 2.3), (1, -2.3)], ids=str)
def test_a_displaced_row_is_located_by_its_borders(offset):
    page = FieldImage().write_text("0.25")
    shift_image(page, *offset)
    assert read_confident_text(page) == "0.25"


@pytest.mark.parametrize("has_options", [False, True])
@pytest.mark.parametrize("offset", [(7, 0), (-7, 0), (3.5, 0), (0, 5), (0, -11), (0, 30)], ids=str)
def test_a_row_beyond_the_search_range_has_no_confident_reading(offset, has_options):
    page = FieldImage(has_options=has_options).write_text(" x" if has_options else " 25")
    shift_image(page, *offset)
    assert read_confident_text(page) is None


@pytest.mark.parametrize("brightness", [0, 255])
def test_a_uniform_image_has_no_confident_reading(brightness):
    page = FieldImage()
    page.image[:] = brightness
    assert read_confident_text(page) is None


def test_an_obscured_correction_row_prevents_a_confident_reading():
    page = FieldImage().write_text("0.25")
    page.image[round((page.field.correction_row.box.y - 1) * PIXELS_PER_MM) :] = 255
    assert page.read_field().candidates[0].text == "0.25"
    assert read_confident_text(page) is None


@pytest.mark.parametrize("is_struck", [False, True])
@pytest.mark.parametrize(
    ("original", "correction", "expected"), [("0.25", "0.38", "0.38"), ("x", "  x", "C")]
)
def test_the_correction_row_counts_if_it_has_writing(original, correction, expected, is_struck):
    page = FieldImage(has_options=expected.isalpha()).write_text(original)
    assert not page.read_field().is_corrected
    page.write_text(correction, is_correction=True)
    if is_struck:
        page.draw_stroke(page.field.row.box, [(0, 0.5), (1, 0.45)])
    assert read_confident_text(page) == expected
    assert page.read_field().is_corrected


@pytest.mark.parametrize("correction", ["x", "#", "-"])
def test_a_correction_that_is_not_a_number_still_replaces_the_first_row(correction):
    reading = FieldImage().write_text("25").write_text(correction, is_correction=True).read_field()
    assert reading.is_corrected
    assert dict(reading.candidates).get("25", 0) < 0.1


@pytest.mark.parametrize(("written", "expected"), [("0.25", "0.25"), ("x", "A")])
def test_specks_and_show_through_are_not_a_correction(written, expected):
    page = FieldImage(has_options=expected.isalpha()).write_text(written)
    page.write_text("  538", is_correction=True, brightness=230)
    page.draw_stroke(page.field.correction_row.box, [(0.08, 0.7), (0.08, 0.7)])
    assert read_confident_text(page) == expected


STRIKES = {
    "horizontal": [(-0.02, 0.5), (1.02, 0.5)],
    "diagonal": [(0, 0.9), (1, 0.1)],
    "answer-only": [(0.01, 0.55), (0.32, 0.45)],
    "zigzag": [(index / 12, 0.2 + 0.6 * (index % 2)) for index in range(13)],
}


@pytest.mark.parametrize("strike", STRIKES)
@pytest.mark.parametrize("written", ["25", "77", "11", "482503"])
def test_struck_characters_are_not_read_as_the_answer(written, strike):
    page = FieldImage().write_text(written)
    page.draw_stroke(page.field.row.box, STRIKES[strike])
    assert dict(page.read_field().candidates).get(written, 0) < 0.1


@pytest.mark.parametrize("written", [" x", " v", " #"])
def test_an_option_that_is_struck_alone_has_no_confident_reading(written):
    page = FieldImage(has_options=True).write_text(written)
    page.draw_stroke(page.field.row.list_cells()[1], [(-0.08, 0.5), (1.08, 0.45)])
    assert read_confident_text(page) is None


STRAY_STROKES = {
    "minus-at-border": (0, [(-0.5, 0.5), (-0.08, 0.5)]),
    "detached-minus": (0, [(-0.42, 0.5), (-0.18, 0.5)]),
    "digit-after-last-cell": (5, [(1.5, 0.2), (1.48, 0.8)]),
    "point-on-border": (0, [(0.96, 0.8), (1.04, 0.8), (1.04, 0.83), (0.96, 0.83)]),
    "point-after-border": (0, [(1.08, 0.8), (1.12, 0.8), (1.12, 0.83), (1.08, 0.83)]),
    "comma-on-border": (0, [(1.04, 0.75), (0.92, 1.05)]),
}


@pytest.mark.parametrize("stroke", STRAY_STROKES)
def test_a_character_outside_the_cells_prevents_a_confident_number(stroke):
    page, (index, points) = FieldImage().write_text("25"), STRAY_STROKES[stroke]
    page.draw_stroke(page.field.row.list_cells()[index], points)
    assert read_confident_text(page) in (None, "2?")


def test_dust_beside_the_cells_is_not_writing():
    page = FieldImage().write_text("25")
    page.draw_stroke(page.field.row.list_cells()[5], [(1.5, 0.5), (1.5, 0.5)], thickness=1)
    assert read_confident_text(page) == "25"


@pytest.mark.parametrize(
    "strokes",
    [[[(-0.15, -0.15), (1.15, 1.15)], [(-0.15, 1.15), (1.15, -0.15)]], [[(0.2, 1.2), (0.8, -0.2)]]],
    ids=["cross", "slash"],
)
def test_a_filled_option_that_is_crossed_out_has_no_confident_reading(strokes):
    page = FieldImage(has_options=True).write_text(" # #")
    for points in strokes:
        page.draw_stroke(page.field.row.list_cells()[1], points)
    assert read_confident_text(page) is None


@pytest.mark.parametrize(("written", "expected"), [("25", "25"), ("x", "A")])
def test_a_scanner_streak_is_not_writing(written, expected):
    page = FieldImage(has_options=expected.isalpha()).write_text(written)
    cv2.line(page.image, (265, 0), (272, len(page.image)), 90, 2, cv2.LINE_AA)
    assert read_confident_text(page) == expected


@pytest.mark.parametrize("strike", ["horizontal", "diagonal", "zigzag"])
@pytest.mark.parametrize("written", ["x", " #", "vvvv", "####"])
def test_struck_options_have_no_confident_reading(written, strike):
    page = FieldImage(has_options=True, cell_count=4).write_text(written)
    page.draw_stroke(page.field.row.box, STRIKES[strike])
    assert read_confident_text(page) is None


@pytest.mark.parametrize("scale", [1, 10 / 7], ids=["standard", "large-print"])
@pytest.mark.parametrize(
    ("written", "expected"), [("v", "A"), (" xx x", "BCE"), ("## #", "ABD"), ("v x", "AC"), ("", "")]
)
def test_options_are_read(written, expected, scale):
    assert read_confident_text(FieldImage(has_options=True, scale=scale).write_text(written)) == expected


def test_a_scribbled_option_among_ticks_has_no_confident_reading():
    assert read_confident_text(FieldImage(has_options=True).write_text("v#v")) is None


def test_an_erased_option_has_no_confident_reading():
    assert read_confident_text(FieldImage(has_options=True).write_text("#", brightness=175)) is None


def test_an_erased_option_lowers_the_probability_of_the_option_that_replaces_it():
    page = FieldImage(has_options=True).write_text("#", brightness=175).write_text("  #")
    best, second = page.read_field().candidates
    assert (best.text, second.text) == ("C", "AC")
    assert best.probability < 0.9


def test_candidates_are_distinct_sorted_and_sum_to_at_most_one():
    page = FieldImage(has_options=True).write_text("# # #", brightness=175)
    page.write_text("#", is_correction=True, brightness=190)
    texts, probabilities = zip(*page.read_field().candidates, strict=True)
    assert 1 < len(set(texts)) == len(texts) <= MAX_CANDIDATES
    assert list(probabilities) == sorted(probabilities, reverse=True)
    assert sum(probabilities) <= 1


def test_a_blank_field_has_one_certain_candidate():
    assert FieldImage().read_field() == FieldReading((Candidate("", 1.0),))


def test_id_cells_have_a_distribution_each():
    page = FieldImage().write_text("20486")
    reading = read_page(page.image, PageLayout(id_cells=page.field.row))
    assert "".join(CHARACTERS[index] for index in np.argmax(reading.id_probabilities, axis=1)) == "20486 "
    assert np.sum(reading.id_probabilities, axis=1) == pytest.approx(1, abs=0.001)
    assert PageReading.model_validate_json(reading.model_dump_json()) == reading


def test_id_cells_outside_the_image_are_uncertain():
    cells = CellRow(box=Box(100, 1, 84, 9), cell_count=12)
    assert np.max(read_page(FieldImage().image, PageLayout(id_cells=cells)).id_probabilities) < 0.5


def test_an_answer_without_fields_is_omitted():
    layout = PageLayout(answers=(AnswerLayout(number=1, box=Box(20, 20, 50, 10)),))
    assert read_page(FieldImage().image, layout) == PageReading()
