import io

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from bayes_engine import ProblemError, parse_problem
from bayes_engine.attachments.images import MAX_SIDE, decode_image
from bayes_engine.attachments.names import AttachmentError
from bayes_engine.documents import to_html
from tests.bayes_engine.attachments.samples import (
    ILLUSTRATED_FILES,
    ILLUSTRATED_SOURCE,
    encode_image,
    parse_illustrated,
)


def get_first_pixel(content):
    return Image.open(io.BytesIO(decode_image(content).content)).getpixel((0, 0))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"image_format": "GIF"}, (255, 0, 0)),
        ({"image_format": "WEBP", "lossless": True}, (255, 0, 0)),
        ({"image_format": "JPEG", "mode": "CMYK", "colour": (0, 255, 255, 0)}, (255, 0, 0)),
        ({"mode": "RGBA", "colour": (0, 0, 0, 0)}, (255, 255, 255)),
        ({"mode": "I;16", "colour": 32768}, (128, 128, 128)),
    ],
)
def test_image_keeps_its_colour_on_white(options, expected):
    assert get_first_pixel(encode_image(**options)) == pytest.approx(expected, abs=2)


def test_only_pixels_survive_decoding():
    metadata = PngImagePlugin.PngInfo()
    metadata.add_text("Comment", "the key is 42")
    content = encode_image(pnginfo=metadata) + b"<script>alert(1)</script>"
    assert decode_image(content).content == decode_image(encode_image()).content


def test_photograph_is_rotated_scaled_and_compressed():
    exif, buffer = Image.Exif(), io.BytesIO()
    exif[0x0112] = 6  # The orientation tag.
    noise = np.random.default_rng(0).integers(0, 255, (200, 2 * MAX_SIDE, 3), dtype=np.uint8)
    Image.fromarray(noise).save(buffer, "JPEG", exif=exif)
    bitmap = decode_image(buffer.getvalue())
    assert (bitmap.width, bitmap.height, bitmap.media_type) == (100, MAX_SIDE, "image/jpeg")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b'<svg xmlns="http://www.w3.org/2000/svg"><script/></svg>', "not a PNG"),
        (encode_image(image_format="TIFF"), "not a PNG"),
        (encode_image()[:60], "damaged"),
        (encode_image(0, (5001, 5000), mode="1"), "over 25,000,000 pixels"),
    ],
    ids=["SVG", "TIFF", "truncated", "too many pixels"],
)
def test_invalid_image_is_rejected(content, expected):
    with pytest.raises(AttachmentError, match=expected):
        decode_image(content)


def test_solution_image_is_only_in_the_solution():
    variant = parse_illustrated().draw(0)
    question, solution = (
        to_html(text, variant.render_figure) for text in (variant.question, variant.solution)
    )
    map_url, working_url = (
        decode_image(ILLUSTRATED_FILES[name]).data_url for name in ("map.png", "working.png")
    )
    assert f'<img src="{map_url}" alt="A map of the &quot;north&quot; &lt;wood&gt;"' in question
    assert working_url in solution
    assert working_url not in question


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ('alt = "The working"', "", r"figure\[2\].alt: is missing"),
        ('"The working"', '" "', "must describe the image"),
        ("working.png", "workings.png", "did you mean working.png"),
        ("working.png", "../working.png", "has a directory"),
        ("working.png", "working.svg", "Export the image as PNG"),
        ('alt = "The working"', 'alt = "a"\nx_label = "b"', "x_label: cannot be used with an image"),
    ],
)
def test_invalid_image_figure_is_rejected(old, new, expected):
    with pytest.raises(ProblemError, match=expected):
        parse_problem(ILLUSTRATED_SOURCE.replace(old, new), "trees", files=ILLUSTRATED_FILES)
