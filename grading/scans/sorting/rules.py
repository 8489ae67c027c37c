"""Pure comparisons of two layouts, and of a page with what a form showed."""

from uuid import UUID

from courses.rules import calculate_digest, parse_uuid
from exports.pdf.page_layout import PaperLayout
from grading.models import ScanPage


def get_page_reference(page: ScanPage) -> str:
    """Return the id of `page`, a dot, and a digest that changes with each decision about it."""
    state = (str(page.status), page.assignment_instance_id, page.page_number, page.decided_at)
    return f"{page.pk.hex}.{calculate_digest(state)[:12]}"


def parse_page_reference(reference: str) -> UUID | None:
    """Return the page id in a result of `get_page_reference`, or None if `reference` has none."""
    return parse_uuid(reference.partition(".")[0])


def have_same_page_breaks(first: PaperLayout, second: PaperLayout) -> bool:
    """Return whether each page number has the same parts in both layouts, whose pages can then mix."""

    def list_parts(layout: PaperLayout) -> list[list[list[int]]]:
        return [
            [[answer.number for answer in page.answers], [region.number for region in page.work_regions]]
            for page in layout.pages
        ]

    return list_parts(first) == list_parts(second)
