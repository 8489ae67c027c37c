"""Opens untrusted images with Pillow, for scans and for students' uploads."""

from collections.abc import Mapping
from typing import Any, BinaryIO

from PIL import ExifTags, Image, UnidentifiedImageError
lazy import pillow_heif

IMAGE_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF")

_REDUCED_RESOLUTION_FLAG = 1

# Callers check the pixel count. Pillow's limit is below a 200-megapixel photograph.
Image.MAX_IMAGE_PIXELS = None


def open_image(stream: BinaryIO) -> Image.Image:
    """Return the image in `stream`, which is in one of `IMAGE_FORMATS` or HEIF, without decoding it."""
    try:
        return Image.open(stream, formats=IMAGE_FORMATS)
    except UnidentifiedImageError:
        pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
        return Image.open(stream, formats=["HEIF"])


def is_thumbnail(tags: Mapping[int, Any]) -> bool:
    """Return whether the TIFF frame that has `tags` is a reduced copy of another frame."""
    return bool(tags.get(ExifTags.Base.NewSubfileType, 0) & _REDUCED_RESOLUTION_FLAG)


def convert_to_opaque(image: Image.Image) -> Image.Image:
    """Return `image` with 8 bits a channel and no palette. Transparent areas become white, as paper is."""
    if image.mode.startswith("I"):
        # Converting 16-bit greyscale directly would clip it at 255.
        return image.convert("I").point(lambda level: level / 257).convert("L")
    if image.has_transparency_data:
        image = image if image.mode == "RGBA" else image.convert("RGBA")
        background = Image.new("RGB", image.size, "white")
        background.paste(image, mask=image)
        return background
    return image if image.mode in ("RGB", "L", "CMYK") else image.convert("RGB")
