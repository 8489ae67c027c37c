"""The sizes at which pages are decoded."""

from scanning.errors import PageDecodeError

# A page is halved while its shorter side stays above this, which is about 240 dpi on A4. A photograph needs
# that much, because the page fills only a part of it.
MIN_DECODED_SIDE = 2000


def check_pixel_count(size: tuple[int, int], max_pixels: int) -> None:
    """Raise `PageDecodeError` if an image of `size` has more than `max_pixels`."""
    width, height = size
    if width * height > max_pixels:
        raise PageDecodeError(
            f"The image has {width:,} × {height:,} pixels, and the limit is {max_pixels // 10**6} "
            "megapixels. Scan it at 300 dpi."
        )
