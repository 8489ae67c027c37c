"""Files of scans, and requests that upload them."""

from django.core.files.base import ContentFile
from PIL import Image, ImageDraw

from tests.factories import make_client
from tests.grading.marks_helpers import build_url
from tests.scanning.samples import encode_images


class ReusableFile(ContentFile):
    """A file that a test client can post more than once."""

    def read(self):
        return self.file.getvalue()


def build_tiff(page_count, label="A"):
    """Return a TIFF of small, distinct pages that have text and no QR code."""
    pages = [Image.new("L", (620, 877), 255) for _ in range(page_count)]
    for index, page in enumerate(pages):
        ImageDraw.Draw(page).text((80, 200), f"Sheet {label}\nPage {index}", 0, font_size=90)
    return encode_images(pages, "TIFF", compression="tiff_lzw", dpi=(75, 75))


def upload_files(exam, staff, contents_by_name):
    """Post the plain form, and return the page that it leads to."""
    files = [ReusableFile(content, name) for name, content in contents_by_name.items()]
    return make_client(staff).post(build_url("upload-scans", exam), {"file": files}, follow=True)
