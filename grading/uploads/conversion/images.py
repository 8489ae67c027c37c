"""Decodes an image and encodes only its pixels again: upright, in sRGB, on white and at a readable size."""

import io
import math
from contextlib import suppress

from PIL import ExifTags, Image, ImageCms, ImageOps

from grading.uploads.conversion.results import ConvertedFile, PageImage
from grading.uploads.limits import MAX_JPEG_PIXELS, MAX_PIXELS, UploadError
from scanning.decoding.pillow_images import IMAGE_FORMATS, convert_to_opaque, is_thumbnail, open_image

# An area, not a side, so that a long screenshot stays legible. On A4 paper it is 210 dots an inch.
PAGE_PIXELS = 2400 * 1800
JPEG_QUALITY = 82

_MAX_PAGE_SIDE = 16_000
# Plots and typeset pages have few colours, and stay sharp as PNG. Photographs and scans are too large.
_MAX_PNG_COLOURS = 20_000
_MAX_PNG_BYTES = 700_000


def convert_image(content: bytes) -> ConvertedFile:
    """Return the image `content` as one page. Raise `UploadError` if it is damaged or too large."""
    page = convert_page(content)
    return ConvertedFile("image", page.content_type, page.content, [page])


def convert_page(content: bytes) -> PageImage:
    """Return the first frame of `content`. Raise `UploadError` if it is damaged or too large."""
    try:
        image = open_image(io.BytesIO(content))
        _check_pixel_count(image)
        _check_single_page(image)
        is_photograph = image.format in ("JPEG", "MPO", "HEIF", "AVIF")
        return encode_page(_normalize_pixels(image), is_photograph=is_photograph)
    except UploadError:
        raise
    except Exception as error:  # Pillow has no one exception for a damaged file.
        raise UploadError(
            "The image is damaged, incomplete or in an unusual format. Save it again as JPEG or PNG."
        ) from error


def calculate_page_scale(width: float, height: float) -> float:
    """Return the factor that gives an image of this size the largest size that a page can have."""
    return min(math.sqrt(PAGE_PIXELS / (width * height)), _MAX_PAGE_SIDE / max(width, height))


def encode_page(image: Image.Image, *, is_photograph: bool = False) -> PageImage:
    """Return the pixels of the RGB `image` as PNG or JPEG, without metadata."""
    image.info = {}
    if not is_photograph and image.getcolors(_MAX_PNG_COLOURS):
        image.save(png := io.BytesIO(), "PNG")
        if png.tell() <= _MAX_PNG_BYTES:
            return PageImage("image/png", *image.size, png.getvalue())
    subsampling = "4:2:0" if is_photograph else "4:4:4"
    image.save(jpeg := io.BytesIO(), "JPEG", quality=JPEG_QUALITY, subsampling=subsampling, optimize=True)
    return PageImage("image/jpeg", *image.size, jpeg.getvalue())


def has_location(content: bytes) -> bool:
    """Return whether `content` is an image with GPS coordinates in its EXIF or XMP data."""
    with suppress(Exception):  # Data that cannot be decoded may be anything.
        if Image.open(io.BytesIO(content), formats=IMAGE_FORMATS).getexif().get_ifd(ExifTags.IFD.GPSInfo):
            return True
    return b"GPSLatitude" in content


def _check_pixel_count(image: Image.Image) -> None:
    max_pixels = MAX_JPEG_PIXELS if image.format in ("JPEG", "MPO") else MAX_PIXELS
    if image.width * image.height > max_pixels:
        raise UploadError(
            f"The image has {image.width:,} × {image.height:,} pixels, and the limit for its format is "
            f"{max_pixels // 10**6} megapixels. Take or save it at a lower resolution."
        )


def _check_single_page(image: Image.Image) -> None:
    """Refuse a scanner's TIFF of several pages. Further frames of other formats are not further work."""
    if image.format != "TIFF":
        return
    with suppress(EOFError):
        image.seek(1)
        if not is_thumbnail(image.getexif()):
            raise UploadError("This TIFF file has several pages. Save it as a PDF, and upload that.")
    image.seek(0)


def _normalize_pixels(image: Image.Image) -> Image.Image:
    """Return `image` as upright sRGB within the size of a page."""
    scale = calculate_page_scale(*image.size)
    image.draft(None, (math.ceil(image.width * scale), math.ceil(image.height * scale)))
    image.load()
    metadata = image.info
    image = convert_to_opaque(image)
    if (scale := calculate_page_scale(*image.size)) < 1:
        size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
        image = image.resize(size, Image.Resampling.BICUBIC, reducing_gap=2)
    image.info = metadata
    # Damaged EXIF data is no reason to refuse the pixels.
    with suppress(Exception):
        ImageOps.exif_transpose(image, in_place=True)
    if profile := metadata.get("icc_profile"):
        with suppress(ImageCms.PyCMSError):
            srgb = ImageCms.createProfile("sRGB")
            image = ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB") or image
    return image.convert("RGB")
