"""The child process: converts standard input, and writes the result to standard output.

Its arguments are the limits on processor seconds and on bytes of memory.
"""

import sys

from grading.uploads.conversion.formats import detect_format
from grading.uploads.conversion.results import ConvertedFile, write_result
from grading.uploads.limits import UploadError
from scanning.child_processes import ResourceWatchdog
lazy from grading.uploads.conversion.images import convert_image
lazy from grading.uploads.conversion.pdfs import convert_pdf
lazy from grading.uploads.conversion.texts import convert_text


def _convert_content(content: bytes) -> ConvertedFile | UploadError:
    try:
        match detect_format(content):
            case "image":
                return convert_image(content)
            case "pdf":
                return convert_pdf(content)
            case "text":
                return convert_text(content)
    except UploadError as error:
        return error


if __name__ == "__main__":
    ResourceWatchdog(*map(float, sys.argv[1:])).start()
    write_result(sys.stdout.buffer, _convert_content(sys.stdin.buffer.read()))
