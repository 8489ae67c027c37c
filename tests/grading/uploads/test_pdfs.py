"""A PDF's pages become images, and its download has no photograph's location."""

import pytest

from grading.uploads.conversion.pdfs import convert_pdf
from grading.uploads.limits import MAX_PAGE_COUNT, UploadError
from tests.grading.uploads.samples import (
    PRIVATE_TEXT,
    encode_image,
    find_red_corner,
    make_pdf,
    make_photograph,
    make_picture,
)

DRAW_PHOTOGRAPH = b"200 0 0 100 0 0 cm /Photo Do"
ENCRYPTION = b"/ID[(a)(a)]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O(%s)/U(%s)>>" % (b"o" * 32, b"u" * 32)


@pytest.mark.parametrize(("rotation", "expected"), [(0, "top left"), (90, "top right")])
def test_each_page_is_shown_as_a_reader_shows_it(rotation, expected):
    converted = convert_pdf(make_pdf(page_count=2, page_keys=b"/Rotate %d" % rotation))
    assert [find_red_corner(page) for page in converted.pages] == [expected] * 2
    assert converted.content is None


def test_ink_from_a_tablet_is_shown():
    ink = b"/Annots[<</Subtype/Ink/Rect[0 0 200 100]/C[1 0 0]/BS<</W 20>>/InkList[[120 25 180 25]]>>]"
    assert find_red_corner(convert_pdf(make_pdf(b"", page_keys=ink)).pages[0]) == "bottom right"


def test_a_huge_page_is_scaled_down():
    content = make_pdf().replace(b"0 0 200 100", b"0 0 16000 12000")
    (page,) = convert_pdf(content).pages
    assert (page.width, page.height) == pytest.approx((2400, 1800), abs=1)


def test_only_a_pdf_with_location_data_is_rebuilt():
    assert convert_pdf(make_pdf(DRAW_PHOTOGRAPH, jpeg=encode_image(make_picture(), "JPEG"))).content is None
    download = convert_pdf(make_pdf(DRAW_PHOTOGRAPH, jpeg=make_photograph(), page_count=2)).content
    rebuilt = convert_pdf(download)
    assert [find_red_corner(page) for page in rebuilt.pages] == ["top left"] * 2
    assert rebuilt.content is None
    assert PRIVATE_TEXT.encode() not in download


def test_location_data_outside_the_pages_is_removed_too():
    unused_object = b"99 0 obj\n<<>>\nstream\n%s\nendstream\nendobj\ntrailer" % make_photograph()
    assert PRIVATE_TEXT.encode() not in convert_pdf(make_pdf().replace(b"trailer", unused_object)).content


@pytest.mark.parametrize(
    ("content", "message"),
    [
        pytest.param(make_pdf(page_count=MAX_PAGE_COUNT + 1), "41 pages, and the limit is 40", id="long"),
        pytest.param(make_pdf(trailer=ENCRYPTION), "needs a password", id="encrypted"),
        pytest.param(make_pdf()[:100], "damaged or incomplete", id="truncated"),
        pytest.param(make_pdf(page_count=0), "damaged or incomplete", id="no pages"),
    ],
)
def test_a_refusal_names_its_cause(content, message):
    with pytest.raises(UploadError, match=message):
        convert_pdf(content)
