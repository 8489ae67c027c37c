"""The limits on an uploaded file, and the error for one that is refused."""

MAX_FILE_BYTES = 50 * 2**20
MAX_TEXT_BYTES = 5 * 2**20
MAX_NOTEBOOK_BYTES = 20 * 2**20
# Of a PDF. A notebook can have more plots, of which this many are shown.
MAX_PAGE_COUNT = 40
# A JPEG is decoded at a fraction of its size. Every other format needs all of its pixels in memory.
MAX_JPEG_PIXELS = 210_000_000
MAX_PIXELS = 110_000_000
# Pages show this much of a script or notebook. The download has all of it.
MAX_PREVIEW_CHARACTERS = 60_000
MAX_PREVIEW_BLOCKS = 400

# For converting one file. The timeout is for a machine that is too busy to give it that processor time.
MAX_CPU_SECONDS = 40
MAX_MEMORY_BYTES = 1536 * 2**20
TIMEOUT_SECONDS = 300

# Text with any other suffix is downloaded as .txt, so that opening it cannot run it as a page or a program.
TEXT_SUFFIXES = (
    *(".r", ".rmd", ".qmd", ".rnw", ".py", ".stan", ".jags", ".bug", ".jl", ".m", ".do", ".sas"),
    *(".tex", ".typ", ".md", ".csv", ".tsv", ".txt"),
)
# The `accept` attribute of a file input. With "image/*", a phone offers its camera.
ACCEPTED_TYPES = ",".join(("image/*", ".heic", ".heif", "application/pdf", ".pdf", ".ipynb", *TEXT_SUFFIXES))


class UploadError(Exception):
    """A file is refused. The message tells the student why, and what to do instead."""
