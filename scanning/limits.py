"""The limits on a file of scans. docs/instructor/scanning.md states them."""

MAX_FILE_BYTES = 4 * 2**30
MAX_PAGE_COUNT = 10_000
# Of one page. A3 at 600 dpi has 70 million. A JPEG file is decoded at a fraction of its size.
MAX_PIXELS = 80_000_000
MAX_JPEG_PIXELS = 210_000_000

# For opening a file, and for each step of a page. The timeout is for a decoder that blocks.
MAX_CPU_SECONDS = 30
TIMEOUT_SECONDS = 180
MAX_MEMORY_BYTES = 750 * 2**20
# A file is refused when this many of its pages have exceeded a limit or crashed the decoder.
MAX_CRASH_COUNT = 5
