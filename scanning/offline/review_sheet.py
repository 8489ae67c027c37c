"""Writes review.html, a static page with the crops that a person needs to fill in the CSV files."""

from collections.abc import Iterable
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

from scanning.offline.marking import Answer, AnswerStatus
from scanning.offline.placement import Page, PageStatus
from scanning.offline.results import ScanResults, describe_copy
from scanning.offline.store import get_image_path, replace_file

OPEN_PAGE_STATUSES = (PageStatus.UNIDENTIFIED, PageStatus.CONFLICT, PageStatus.UNREADABLE, PageStatus.FOREIGN)

_STYLE = """
:root { color-scheme: light dark; font: 1rem/1.45 system-ui, sans-serif }
body { max-width: 90rem; margin: auto; padding: 1rem; overflow-wrap: anywhere }
nav a { display: inline-block; margin: 0 1.2rem .4rem 0 }
.cards { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(100%, 26rem), 1fr)); gap: 1rem }
figure { margin: 0; padding: .6rem; border: 1px solid #8888; border-radius: .4rem; break-inside: avoid }
img { display: block; max-width: 100%; max-height: 32rem; margin-bottom: .4rem }
figcaption > * { display: block }
figcaption strong { font-size: 1.25rem }
"""


def write_review_sheet(results: ScanResults, directory: Path) -> None:
    def list_answer_cards(status: AnswerStatus) -> list[Element]:
        rows = enumerate(results.answers, 2)
        return [_build_answer_card(answer, number) for number, answer in rows if answer.status == status]

    def list_page_cards(*statuses: PageStatus) -> list[Element]:
        return [_build_page_card(page) for page in results.pages if page.status in statuses]

    missing_cards = [
        _build_card([], describe_copy(copy), f"Pages: {', '.join(map(str, copy.missing_numbers))}")
        for copy in results.copies
        if copy.missing_numbers
    ]
    sections = [
        (
            "Pages to decide",
            "In the “confirmed” column of pages.csv, type “ok” for the proposed student, a student ID, "
            "a version code and page number such as “K7Q-F2M 3”, or “discard”.",
            [_build_card([], file.name, file.error) for file in results.files if file.error]
            + list_page_cards(*OPEN_PAGE_STATUSES),
        ),
        ("Papers with missing pages", "Scan the pages, or type their answers in answers.csv.", missing_cards),
        (
            "Answers to review",
            "In the “confirmed” column of answers.csv, type “ok” if the reading is what the student wrote. "
            "Otherwise type what they wrote, or “blank”. Start odds and fractions with an apostrophe.",
            list_answer_cards(AnswerStatus.REVIEW),
        ),
        (
            "Work to grade",
            "Type the points in the “confirmed” column of answers.csv.",
            list_answer_cards(AnswerStatus.MANUAL),
        ),
        ("Extra working", "Spare sheets and written backs.", list_page_cards(PageStatus.EXTRA)),
        (
            "Accepted answers",
            "These have their points. To correct a reading, type it in answers.csv.",
            list_answer_cards(AnswerStatus.ACCEPTED),
        ),
        ("Confirmed answers", "A person has confirmed these.", list_answer_cards(AnswerStatus.CONFIRMED)),
    ]
    html = Element("html", lang="en")
    head, body = SubElement(html, "head"), SubElement(SubElement(html, "body"), "main")
    SubElement(head, "meta", charset="utf-8")
    SubElement(head, "meta", name="viewport", content="width=device-width, initial-scale=1")
    SubElement(head, "title").text = SubElement(body, "h1").text = "Review sheet"
    SubElement(head, "style").text = _STYLE
    SubElement(body, "p").text = "Type in the CSV files, save them, and run the same scan command again."
    navigation = SubElement(body, "nav")
    for number, (title, instruction, cards) in enumerate(sections, 1):
        SubElement(navigation, "a", href=f"#section-{number}").text = f"{title} ({len(cards)})"
        SubElement(body, "h2", id=f"section-{number}").text = title
        SubElement(body, "p").text = instruction if cards else "None."
        SubElement(body, "div", {"class": "cards"}).extend(cards)
    text = f"<!doctype html>\n{tostring(html, 'unicode', method='html')}"
    replace_file(directory / "review.html", text.encode(errors="replace"))


def _build_answer_card(answer: Answer, row_number: int) -> Element:
    verdict = answer.verdict
    if answer.question.variant.answer_type.is_manually_graded:
        points = "Not graded," if answer.points is None else f"{answer.points.normalize():f}"
        heading = f"{points} out of {answer.max_points.normalize():f}"
    else:
        heading = "No reading" if answer.text is None else answer.text or "Nothing written"
    return _build_card(
        answer.images,
        heading,
        f"Problem {answer.label}, {describe_copy(answer.copy)}",
        ": ".join(filter(None, [answer.describe_verdict(), verdict.mistake if verdict else None])),
        answer.typing_error or answer.note,
        f"Row {row_number} of answers.csv",
    )


def _build_page_card(page: Page) -> Element:
    stored, is_unidentified = page.stored, page.status == PageStatus.UNIDENTIFIED
    has_identity_crop = is_unidentified and page.is_aligned and bool(stored.reading.id_probabilities)
    student = page.student.label if page.student else ""
    return _build_card(
        [] if stored.error else [(get_image_path(stored.id, "identity" if has_identity_crop else ""), page)],
        f"{page.status.capitalize()}{': proposed ' if is_unidentified else ': '}{student}"
        if student
        else page.status.capitalize(),
        f"Version {page.paper.paper.code}, page {page.number}" if page.paper else "",
        f"Page {stored.index + 1} of {page.file.name}",
        page.typing_error or stored.error,
        f"id {stored.id}",
    )


def _build_card(images: Iterable[tuple[str, Page]], heading: str, *lines: str) -> Element:
    figure = Element("figure")
    for path, page in images:
        link = SubElement(figure, "a", href=get_image_path(page.stored.id), title="Open the whole page")
        SubElement(
            link, "img", src=path, loading="lazy", alt=f"Page {page.stored.index + 1} of {page.file.name}"
        )
    caption = SubElement(figure, "figcaption")
    SubElement(caption, "strong").text = heading
    for line in filter(None, lines):
        SubElement(caption, "span").text = line
    return figure
