"""Photographs and plots become upright sRGB images without metadata."""

import struct

import pillow_heif
import pytest
from PIL import Image, ImageCms

from grading.uploads.conversion.images import convert_page, has_location
from grading.uploads.limits import UploadError
from tests.grading.uploads.samples import (
    PRIVATE_TEXT,
    RED,
    WHITE,
    encode_image,
    find_red_corner,
    make_photograph,
    make_picture,
    make_png_header,
    open_page,
)

pillow_heif.register_heif_opener()


@pytest.mark.parametrize("image_format", ["JPEG", "MPO", "PNG", "WEBP", "HEIF", "AVIF", "TIFF"])
def test_a_photograph_is_upright_and_has_no_metadata(image_format):
    options = {"save_all": True, "append_images": [make_picture()]} if image_format == "MPO" else {}
    page = convert_page(make_photograph(image_format, 6, **options))
    assert (page.width, page.height, find_red_corner(page)) == (80, 120, "top right")
    assert PRIVATE_TEXT.encode() not in page.content
    assert not open_page(page).getexif()


@pytest.mark.parametrize(
    ("orientation", "expected"),
    list(enumerate(["top left", "top right", "bottom right", "bottom left"] * 2, 1)),
)
def test_each_orientation_is_applied(orientation, expected):
    page = convert_page(make_photograph(orientation=orientation))
    assert (find_red_corner(page), page.width) == (expected, 120 if orientation <= 4 else 80)


def test_comments_xmp_and_trailing_data_are_removed():
    private = PRIVATE_TEXT.encode()
    original = make_photograph(comment=private, xmp=private) + private
    page = convert_page(original)
    assert (has_location(original), has_location(page.content)) == (True, False)
    assert private not in page.content


def test_damaged_exif_data_is_ignored():
    page = convert_page(encode_image(make_picture(), "JPEG", exif=b"Exif\0\0nonsense"))
    assert find_red_corner(page) == "top left"


@pytest.mark.parametrize(
    ("mode", "colour", "image_format", "options", "expected"),
    [
        ("RGBA", (0, 0, 0, 0), "PNG", {}, WHITE),
        ("LA", (0, 128), "PNG", {}, (127, 127, 127)),
        ("P", 0, "GIF", {"transparency": 0}, WHITE),
        ("I;16", 128 * 257, "PNG", {}, (128, 128, 128)),
        ("I;16B", 128 * 257, "TIFF", {}, (128, 128, 128)),
        ("1", 1, "TIFF", {"compression": "group4"}, WHITE),
        ("CMYK", (0, 255, 255, 0), "JPEG", {}, RED),
        ("RGB", RED, "BMP", {}, RED),
        ("RGB", RED, "PNG", {"icc_profile": b"nonsense"}, RED),
    ],
)
def test_each_colour_mode_keeps_its_colour(mode, colour, image_format, options, expected):
    page = convert_page(encode_image(Image.new(mode, (16, 16), colour), image_format, **options))
    assert open_page(page).getpixel((8, 8)) == pytest.approx(expected, abs=2)


def test_a_colour_profile_is_converted_to_srgb():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    red_and_blue_swapped = (
        profile.replace(b"rXYZ", b"temp").replace(b"bXYZ", b"rXYZ").replace(b"temp", b"bXYZ")
    )
    page = convert_page(encode_image(make_picture(), "PNG", icc_profile=red_and_blue_swapped))
    assert open_page(page).getpixel((119, 79)) == pytest.approx(RED, abs=2)
    assert not open_page(page).info


def test_a_plot_keeps_every_pixel():
    page = convert_page(encode_image(make_picture(), "PNG"))
    assert (page.content_type, open_page(page).tobytes()) == ("image/png", make_picture().tobytes())


@pytest.mark.parametrize(
    ("size", "expected"),
    [((4032, 3024), (2400, 1800)), ((16320, 12240), (2400, 1800)), ((600, 7000), (600, 7000))],
)
def test_a_large_image_is_scaled_by_its_area(size, expected):
    page = convert_page(encode_image(Image.new("L", size), "JPEG"))
    assert (page.width, page.height) == open_page(page).size == expected


def test_too_many_pixels_are_refused_from_the_header():
    jpeg = make_photograph().replace(struct.pack(">BHH", 8, 80, 120), struct.pack(">BHH", 8, 20000, 20000))
    with pytest.raises(UploadError, match=r"20,000 × 20,000 pixels.* 210 megapixels"):
        convert_page(jpeg)
    with pytest.raises(UploadError, match=r"19,000 × 8,000 pixels.* 110 megapixels"):
        convert_page(make_png_header(19000, 8000))


@pytest.mark.parametrize("image_format", ["JPEG", "PNG", "HEIF"])
def test_an_incomplete_image_is_refused(image_format):
    with pytest.raises(UploadError, match="damaged, incomplete"):
        convert_page(encode_image(make_picture(), image_format)[:-40])


def test_no_page_of_a_scan_is_dropped_silently():
    with pytest.raises(UploadError, match="several pages"):
        convert_page(encode_image(make_picture(), "TIFF", save_all=True, append_images=[make_picture()]))
