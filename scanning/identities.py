"""Matches handwritten student IDs against a roster, and groups the pages of one version by their writer.

The results are proposals: a person confirms each one.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scanning.readings import BLANK, CHARACTERS, UNKNOWN

# `PageReading.id_probabilities`: shape (cells, len(CHARACTERS)), or empty if the page was not read.
type IdProbabilities = Sequence[Sequence[float]]

# The smallest probability with which a student is proposed.
PROPOSAL_THRESHOLD = 0.9

# The probability that a cell is misread or miswritten, however confident its reading is.
_CELL_ERROR = 0.003
# The probability that the cells of one page say nothing about its writer.
_PAGE_ERROR = 0.002
# The prior weights of a writer who is not on the roster, whose weight is 1: with an arbitrary ID, and with an
# ID that differs from one on the roster in one character.
_UNLISTED_WEIGHT = 0.02
_SIMILAR_ID_WEIGHT = 0.03
# The likelihood of a written cell if its character is arbitrary.
_ARBITRARY_LIKELIHOOD = 0.1
# The prior weight of an ID that is written otherwise than on the roster, or at neither end of the cells.
_UNUSUAL_WEIGHT = 0.2

_DIGITS = slice(0, 10)
_BLANK_INDEX, _UNKNOWN_INDEX = CHARACTERS.index(BLANK), CHARACTERS.index(UNKNOWN)


class PageGroup(NamedTuple):
    """Pages that seem to have one writer, as ascending indexes, and the `rank_students` of their IDs."""

    indexes: list[int]
    ranking: list[tuple[int, float]]


class _Spellings(NamedTuple):
    """Every way to write each ID of a roster in the cells. The arrays' last axis has one entry for each."""

    # Indexes into the flattened likelihoods of a page, with shape (cells, spellings).
    cell_indexes: NDArray[np.intp]
    student_indexes: NDArray[np.intp]
    weights: NDArray[np.float64]


def read_student_id(id_probabilities: IdProbabilities) -> str:
    """Return the most probable characters on one page, without blanks. A letter is often read as "?"."""
    return "".join(CHARACTERS[int(np.argmax(cell))] for cell in id_probabilities).replace(BLANK, "")


def rank_students(pages: Sequence[IdProbabilities], student_ids: Sequence[str]) -> list[tuple[int, float]]:
    """Return each index of `student_ids` with the probability that this student wrote all of `pages`.

    The most probable comes first. The rest of the probability is that of a writer who is not on the roster.
    The list is empty if no page has an ID. A student without an ID, "", has a probability below 0.5.
    """
    scores = [_score_page(page, tuple(student_ids)) for page in pages if read_student_id(page)]
    return _rank_scores(scores, student_ids)


def find_proposed_index(ranking: Sequence[tuple[int, float]]) -> int | None:
    """Return the index of the student whom a result of `rank_students` proposes, or None."""
    return ranking[0][0] if ranking and ranking[0][1] >= PROPOSAL_THRESHOLD else None


def group_pages(
    page_numbers: Sequence[int | None],
    pages: Sequence[IdProbabilities],
    student_ids: Sequence[str],
    *,
    is_photocopied: bool = False,
) -> list[PageGroup]:
    """Return the groups of the scanned `pages` of one version, ordered by their first page.

    A group has each page number at most once; a spare sheet's is None. The order of `pages` is no evidence.
    They are one group unless a number is repeated, IDs conflict, or the version `is_photocopied`.
    """
    roster, texts = tuple(student_ids), [read_student_id(page) for page in pages]
    scores = {index: _score_page(page, roster) for index, page in enumerate(pages) if texts[index]}
    writers: dict[int, int | str] = {}
    certain_writers = set()
    for index, score in scores.items():
        student_index, probability = next(iter(_rank_scores([score], roster, limit=1)), (0, 0.0))
        writers[index] = student_index if probability >= 0.5 else texts[index]
        if probability >= PROPOSAL_THRESHOLD:
            certain_writers.add(student_index)

    groups: defaultdict[object, list[int]] = defaultdict(list)
    if not is_photocopied and is_single_copy(page_numbers) and len(certain_writers) <= 1:
        groups[None] = list(range(len(pages)))
    else:
        copy_counts: defaultdict[object, int] = defaultdict(int)
        for index, number in enumerate(page_numbers):
            writer = writers.get(index, (None, index))
            groups[writer, copy_counts[writer, number]].append(index)
            copy_counts[writer, number] += number is not None
    return [
        PageGroup(indexes, _rank_scores([scores[index] for index in indexes if index in scores], roster))
        for indexes in groups.values()
    ]


def is_single_copy(page_numbers: Sequence[int | None]) -> bool:
    """Return whether the pages with `page_numbers` can all be from one copy of a paper."""
    return None not in page_numbers and len(set(page_numbers)) == len(page_numbers) > 0


def _rank_scores(
    scores: Sequence[NDArray[np.float64]], student_ids: Sequence[str], limit: int | None = None
) -> list[tuple[int, float]]:
    """Return the posterior of each student, given the `_score_page` of each page."""
    if not scores or not student_ids:
        return []
    total = np.sum(scores, axis=0)
    own, similar, arbitrary = np.exp(total - total.max())
    has_id = np.array([bool(student_id) for student_id in student_ids])
    unlisted_weight = _UNLISTED_WEIGHT * arbitrary[0]
    weights = np.where(has_id, own, unlisted_weight / 2) / len(student_ids)
    weights /= weights.sum() + _SIMILAR_ID_WEIGHT * similar.mean() + unlisted_weight
    return [(int(index), float(weights[index])) for index in np.argsort(-weights, kind="stable")[:limit]]


def _score_page(id_probabilities: IdProbabilities, student_ids: tuple[str, ...]) -> NDArray[np.float64]:
    """Return log likelihoods with shape (3, students): of the own ID, a similar ID and an arbitrary ID."""
    probabilities = np.asarray(id_probabilities, dtype=np.float64)
    blank, unknown = probabilities[:, _BLANK_INDEX], probabilities[:, _UNKNOWN_INDEX]
    likelihoods = probabilities + _ARBITRARY_LIKELIHOOD * unknown[:, None]
    # The network has no class for each letter, and reads some letters as digits.
    likelihoods[:, _UNKNOWN_INDEX] = unknown + _UNUSUAL_WEIGHT * probabilities[:, _DIGITS].sum(axis=1)
    spellings = _encode_spellings(student_ids, len(probabilities))
    cells = (likelihoods + _CELL_ERROR).ravel()[spellings.cell_indexes]
    own = cells.prod(axis=0) * spellings.weights
    similar = own * _ARBITRARY_LIKELIHOOD / cells.min(axis=0)
    arbitrary = np.prod(blank + _ARBITRARY_LIKELIHOOD * (1 - blank) + _CELL_ERROR)
    by_student = [np.bincount(spellings.student_indexes, row, len(student_ids)) for row in (own, similar)]
    scores = np.vstack([np.add(by_student, _PAGE_ERROR * arbitrary), np.full(len(student_ids), arbitrary)])
    return np.log(scores, dtype=np.float64)


@lru_cache(maxsize=2)
def _encode_spellings(student_ids: tuple[str, ...], cell_count: int) -> _Spellings:
    rows, student_indexes, weights = [], [], []
    for student_index, student_id in enumerate(student_ids):
        for text, weight in _list_spellings(student_id, cell_count).items():
            rows.append([CHARACTERS.index(character) for character in text])
            student_indexes.append(student_index)
            weights.append(weight)
    characters = np.array(rows, dtype=np.intp).reshape(-1, cell_count)
    cell_indexes = (characters + len(CHARACTERS) * np.arange(cell_count)).T.copy()
    return _Spellings(cell_indexes, np.array(student_indexes, dtype=np.intp), np.array(weights))


def _list_spellings(student_id: str, cell_count: int) -> dict[str, float]:
    """Return the prior weight of each text of `cell_count` characters that can stand for `student_id`."""
    full_text = re.sub(r"[^0-9.: -]", UNKNOWN, student_id.strip())
    digits = re.sub(r"[^0-9]", "", full_text)
    # A spreadsheet can have stripped leading zeros from the roster, and a student can omit them.
    unpadded = [digits.lstrip("0"), f"0{digits}", f"00{digits}"] if digits else []
    spellings: dict[str, float] = {}
    for text in filter(None, [full_text, re.sub(r"[\W_]", "", student_id), digits, *unpadded]):
        characters = re.sub(r"[^0-9.: -]", UNKNOWN, text)
        last_offset = cell_count - len(characters)
        for offset in range(min(last_offset, 0), max(last_offset, 0) + 1):
            shifted = BLANK * offset + characters[max(-offset, 0) :]
            weight = _UNUSUAL_WEIGHT ** ((text != full_text) + (offset not in (0, last_offset)))
            spellings.setdefault(shifted[:cell_count].ljust(cell_count, BLANK), weight)
    return spellings
