"""Decodes a TIFF of any number of pages, or one image in another format."""

import io
import mmap
import warnings
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple, Self, cast

import numpy as np
from PIL import Image, ImageOps
from PIL.TiffImagePlugin import ImageFileDirectory_v2

from scanning.decoding.pillow_images import convert_to_opaque, is_thumbnail, open_image
from scanning.decoding.sizes import MIN_DECODED_SIDE, check_pixel_count
from scanning.errors import PageDecodeError, ScanFileError
from scanning.limits import MAX_JPEG_PIXELS, MAX_PAGE_COUNT, MAX_PIXELS
from scanning.rasters import GreyImage, make_pixels_square, reduce_image

_BIG_TIFF_VERSION = 43
_DAMAGED_MESSAGE = "The image is damaged, incomplete or in an unusual format. Scan or save it again."


class _TiffFrame(NamedTuple):
    """File offsets of a frame's directory, and of the end of its pointer to the next directory."""

    start: int
    end: int


class _MappedFile(mmap.mmap):
    """A mapping that Pillow reads as it does a `BytesIO`."""

    def fileno(self) -> int:
        raise io.UnsupportedOperation("A mapping has no file descriptor.")

    def getvalue(self) -> Self:
        """Pillow passes this to libtiff. Without it, Pillow would read the whole file for each page."""
        return self


class ImageDocument:
    def __init__(self, path: Path) -> None:
        # Given a path, Pillow would map an uncompressed file into memory.
        self._stream = path.open("rb")
        try:
            self._image = open_image(self._stream)
            # Further frames of other formats are previews, depth maps or animation.
            self._frames = _list_page_frames(self._stream) if self._image.format == "TIFF" else None
        except Exception as error:  # Pillow has no one exception for a damaged file.
            self._stream.close()
            raise ScanFileError(_DAMAGED_MESSAGE) from error
        self.page_count = 1 if self._frames is None else len(self._frames)

    def decode_page(self, index: int) -> GreyImage:
        try:
            if self._frames is None:
                return _decode_frame(self._image)
            return _decode_frame(_load_tiff_frame(self._stream, self._frames[index]))
        except PageDecodeError:
            raise
        except Exception as error:
            raise PageDecodeError(_DAMAGED_MESSAGE) from error

    def close(self) -> None:
        self._image.close()
        self._stream.close()


def _list_page_frames(stream: BinaryIO) -> list[_TiffFrame]:
    """Return the frames of a TIFF that are pages. Seeking to each is ten times slower."""
    stream.seek(0)
    header = stream.read(16)
    directory = ImageFileDirectory_v2(header if _BIG_TIFF_VERSION in header[2:4] else header[:8])
    frames: list[_TiffFrame] = []
    offsets: set[int] = set()
    with warnings.catch_warnings():
        # Pillow only warns of a truncated directory, and the pages after it would be lost unnoticed.
        warnings.filterwarnings("error", "Corrupt EXIF data|Truncated File Read")
        while directory.next and directory.next not in offsets and len(frames) <= MAX_PAGE_COUNT:
            start = stream.seek(directory.next)
            offsets.add(start)
            directory.load(stream)
            if not is_thumbnail(directory):
                frames.append(_TiffFrame(start, stream.tell()))
    return frames


def _load_tiff_frame(stream: BinaryIO, frame: _TiffFrame) -> Image.Image:
    """Decode `frame` from a copy-on-write mapping in which it is the file's only frame.

    Otherwise libtiff walks every directory for each page, which takes quadratic time in total.
    """
    with _MappedFile(stream.fileno(), 0, access=mmap.ACCESS_COPY) as content:
        # The header's pointer to the first directory starts at an offset that equals its size.
        size = 8 if _BIG_TIFF_VERSION in content[2:4] else 4
        content[size : 2 * size] = frame.start.to_bytes(size, "little" if content[:2] == b"II" else "big")
        content[frame.end - size : frame.end] = bytes(size)
        image = Image.open(cast(BinaryIO, content), formats=["TIFF"])
        check_pixel_count(image.size, MAX_PIXELS)
        image.load()
    return image


def _decode_frame(image: Image.Image) -> GreyImage:
    check_pixel_count(image.size, MAX_JPEG_PIXELS if image.format in ("JPEG", "MPO") else MAX_PIXELS)
    horizontal_dpi, vertical_dpi = image.info.get("dpi") or image.info.get("resolution") or (1, 1)
    image.draft("L", (MIN_DECODED_SIDE, MIN_DECODED_SIDE))
    image.load()
    if image.mode != "1":
        image = convert_to_opaque(image)
    grey = image.convert("L")
    # Damaged EXIF data is no reason to refuse the pixels.
    with suppress(Exception):
        ImageOps.exif_transpose(grey, in_place=True)
    pixels, _ = reduce_image(np.asarray(grey), MIN_DECODED_SIDE)
    return make_pixels_square(pixels, float(vertical_dpi / horizontal_dpi) if horizontal_dpi else 1)
