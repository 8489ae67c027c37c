"""Recognise column headings that name a problem or one of its parts by number, such as "Q2 b"."""

import re
from string import ascii_lowercase
from typing import NamedTuple

from grading.grade_files.headings import find_maximum_subject, is_mark_label, parse_heading

_PROBLEM_WORD = r"(?:q|qn|question|p|prob|problem|ex|exercise|task|aufgabe)"
_LETTER = r"(?:part(?![a-z])[ _]*)?[(\[]?(?P<letter>[a-z])[)\]]?\.?(?![a-z\d])"
_PROBLEM_LABEL = re.compile(
    rf"(?:{_PROBLEM_WORD}[. _#]*)?(?P<number>\d{{1,2}})(?:\.(?P<part_number>[1-9]\d?)|[ _.,–-]*{_LETTER})?"
    r"(?P<rest>.*)"
)
_PART_LABEL = re.compile(rf"(?=part|\(|[a-z]\)){_LETTER}(?P<rest>.*)")


class ProblemLabel(NamedTuple):
    """A problem's number from 1, and a part's index from 0. Either is None if the heading omits it."""

    number: int | None
    part_index: int | None = None


def parse_problem_label(heading: str) -> ProblemLabel | None:
    """Parse "2", "Q2", "2b", "2(b)", "Part b" or Gradescope's "2.2: Title". Return None for anything else.

    A maximum or a word such as "Score" may follow the label.
    """
    if find_maximum_subject(heading) is not None:
        return None
    title = parse_heading(heading).title.casefold()
    if not (match := _PROBLEM_LABEL.fullmatch(title) or _PART_LABEL.fullmatch(title)):
        return None
    groups = match.groupdict()
    rest = groups["rest"].strip(" _-–")
    if rest and not (rest.startswith(":") or is_mark_label(rest)):
        return None
    number = int(groups["number"]) if "number" in groups else None
    if letter := groups["letter"]:
        return ProblemLabel(number, ascii_lowercase.index(letter))
    part_number = groups.get("part_number")
    return ProblemLabel(number, int(part_number) - 1 if part_number else None)
