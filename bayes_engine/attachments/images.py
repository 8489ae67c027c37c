"""Decodes an attached image and encodes its pixels again, so that no other byte of it reaches a reader."""

import io
from functools import lru_cache

lazy from PIL import Image, ImageOps

from bayes_engine.attachments.names import AttachmentError
from bayes_engine.plots import Bitmap

MAX_PIXELS = 25_000_000
# The longer side after scaling. This is over 300 dots an inch on paper.
MAX_SIDE = 1400
# A larger PNG is a photograph or a scan, which JPEG stores in a fraction of the size.
_MAX_PNG_BYTES = 200_000
_JPEG_QUALITY = 85
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP")


@lru_cache(maxsize=32)
def decode_image(content: bytes) -> Bitmap:
    """Return the first frame of `content`, upright, on white and without metadata.

    Raise `AttachmentError` if it is not a complete image in a supported format, or exceeds `MAX_PIXELS`.
    """
    too_large_error = AttachmentError(f"The image has over {MAX_PIXELS:,} pixels. Scale it down.")
    try:
        with Image.open(io.BytesIO(content), formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise too_large_error
            image.draft("RGB", (MAX_SIDE, MAX_SIDE))
            pixels = _flatten_image(ImageOps.exif_transpose(image))
    except AttachmentError:
        raise
    except Image.DecompressionBombError:
        raise too_large_error from None
    except Exception as error:  # Pillow has no one exception for a damaged file.
        raise AttachmentError("This is not a PNG, JPEG, GIF or WebP image, or it is damaged.") from error
    media_type, encoded = "image/png", _encode_image(pixels, "PNG")
    if len(encoded) > _MAX_PNG_BYTES and len(jpeg := _encode_image(pixels, "JPEG")) < len(encoded):
        media_type, encoded = "image/jpeg", jpeg
    return Bitmap(encoded, media_type, pixels.width, pixels.height)


def _flatten_image(image: Image.Image) -> Image.Image:
    """Return `image` as RGB within `MAX_SIDE`. A white background keeps dark lines visible on a dark page."""
    if image.mode.startswith("I"):
        # Converting 16-bit greyscale directly would clip it at 255.
        image = image.point(lambda level: level / 256)
    scaled = image.convert("RGBA")
    scaled.thumbnail((MAX_SIDE, MAX_SIDE), Image.Resampling.LANCZOS)
    flattened = Image.new("RGB", scaled.size, "white")
    flattened.paste(scaled, mask=scaled)
    return flattened


def _encode_image(image: Image.Image, image_format: str) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, image_format, quality=_JPEG_QUALITY)
    return buffer.getvalue()
