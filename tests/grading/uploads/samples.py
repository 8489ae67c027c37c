"""Builds the files that students upload."""

import base64
import io
import json
import struct
import zlib

from PIL import ExifTags, Image

RED, BLUE, WHITE = (255, 0, 0), (0, 0, 255), (255, 255, 255)
PRIVATE_TEXT = "Ada's phone"


def encode_image(image, image_format, **options):
    image.save(buffer := io.BytesIO(), image_format, **options)
    return buffer.getvalue()


def make_picture(size=(120, 80)):
    """Return a blue image whose top left quarter is red."""
    image = Image.new("RGB", size, BLUE)
    image.paste(RED, (0, 0, size[0] // 2, size[1] // 2))
    return image


def make_photograph(image_format="JPEG", orientation=1, **options):
    """Return `make_picture` with an orientation, GPS coordinates, and `PRIVATE_TEXT` in its metadata."""
    exif = Image.Exif()
    exif.update({ExifTags.Base.Orientation: orientation, ExifTags.Base.Model: PRIVATE_TEXT})
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitude: (51.0, 30.0, 7.0)}
    return encode_image(make_picture(), image_format, exif=exif.tobytes(), **options)


def make_png_header(width, height):
    """Return a PNG file that declares this size and has no pixels."""
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n\0\0\0\r" + header + zlib.crc32(header).to_bytes(4) + b"\0\0\0\0IDAT"


def make_pdf(drawing=b"1 0 0 rg 0 50 100 50 re f", *, page_count=1, jpeg=b"", page_keys=b"", trailer=b""):
    """Return a PDF whose pages, of 200 by 100 points, run `drawing`. `jpeg` is the image /Photo."""

    def format_stream(keys, data):
        return b"<<%s /Length %d>>\nstream\n%s\nendstream" % (keys, len(data), data)

    image_keys = b"/Subtype/Image/Width 120/Height 80/ColorSpace/DeviceRGB/BitsPerComponent 8"
    children = b" ".join(b"%d 0 R" % (5 + index) for index in range(page_count))
    page = b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 200 100]/Contents 3 0 R %s/Resources<<%s>>>>"
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Kids[%s]/Count %d>>" % (children, page_count),
        format_stream(b"/Filter/FlateDecode", zlib.compress(drawing)),
        format_stream(image_keys + b"/Filter[/FlateDecode/DCTDecode]", zlib.compress(jpeg)),
        *[page % (page_keys, b"/XObject<</Photo 4 0 R>>")] * page_count,
    ]
    body = b"".join(b"%d 0 obj\n%s\nendobj\n" % numbered for numbered in enumerate(objects, 1))
    return b"%%PDF-1.4\n%strailer\n<</Root 1 0 R %s>>\n%%%%EOF\n" % (body, trailer)


def make_plot_output(content, content_type="image/png"):
    return {"output_type": "display_data", "data": {content_type: base64.b64encode(content).decode()}}


def make_notebook(*outputs):
    """Return a notebook with a Markdown cell, and a code cell that has `outputs`."""
    cells = [
        {"cell_type": "markdown", "source": ["The mean is\n", "$\\theta$."]},
        {"cell_type": "code", "source": "plot(draws)", "outputs": outputs},
    ]
    return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4}, indent=1).encode()


def open_page(page):
    return Image.open(io.BytesIO(page.content))


def find_red_corner(page):
    """Return which quarter of the `PageImage` `page` is red."""
    image = open_page(page)
    corners = {"top left": (1, 1), "top right": (3, 1), "bottom left": (1, 3), "bottom right": (3, 3)}
    colours = {
        name: image.getpixel((x * image.width // 4, y * image.height // 4))
        for name, (x, y) in corners.items()
    }
    (corner,) = [name for name, (red, green, _) in colours.items() if red > 200 and green < 60]
    return corner
