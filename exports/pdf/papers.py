"""The content of a print run, version codes, and which problems can be printed. Does not import Typst."""

import base64
import hashlib
import re
import secrets
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property, lru_cache
from itertools import chain

from bayes_engine import Variant
from bayes_engine.answer_types import ANSWER_TYPES
from bayes_engine.formulas.functions.registry import FUNCTIONS
from bayes_engine.parts import group_parts
from bayes_engine.problem_format.definition import ProblemDefinition
from bayes_engine.problem_sets import PaperOptions, split_points
from bayes_engine.problems.data_tables import MAX_PRINTED_CELLS, MAX_PRINTED_ROWS, is_printable
from bayes_engine.problems.downloads import list_data_downloads
from bayes_engine.problems.problem import draw_variant
from bayes_engine.problems.table_lookups import list_table_lookups

MAX_PAPERS = 5_000
MAX_LOOKUPS = 6
SPARE_SHEET_NAME = "spare-sheet.pdf"
_MAX_STEM_LENGTH = 50


@dataclass(frozen=True)
class Cover:
    """What all papers of a print run share. `title` is plain text and `instructions` is Markdown."""

    title: str
    instructions: str = ""
    options: PaperOptions = field(default_factory=PaperOptions)


@dataclass(frozen=True)
class Correction:
    """Changes to a question since it was printed. They appear only in the key and the solutions."""

    # The same parameters, with the corrected key.
    variant: Variant | None = None
    # The corrected problem raises an error for these parameters.
    has_failed: bool = False
    is_void: bool = False
    # The current points, if they differ from the printed ones.
    points: Decimal | None = None


@dataclass(frozen=True)
class Question:
    """One problem on a paper, or one part of it. If `points` is None, no points are printed."""

    variant: Variant
    points: Decimal | None = None
    correction: Correction = Correction()

    @property
    def current_variant(self) -> Variant:
        return self.correction.variant or self.variant

    @property
    def part_index(self) -> int:
        return self.variant.part_index

    @property
    def is_key_corrected(self) -> bool:
        """Whether a regrade applies to this answer. It replaces every part, but may change only one."""
        corrected = self.correction.variant
        return corrected is not None and (not corrected.name or corrected.scheme != self.variant.scheme)

    def split_parts(self) -> list[Question]:
        """Return a question for each part of `variant`, with that part's share of `points`."""
        parts = self.variant.parts
        if not self.variant.problem.has_parts:
            return [self]
        if self.points is None:
            return list(map(Question, parts))
        points = split_points(self.variant.problem, self.points)
        return [Question(part, points[part.problem]) for part in parts]


@dataclass(frozen=True)
class Paper:
    """One student's paper or one unnamed version. If `name` is empty, the name box is left blank."""

    questions: tuple[Question, ...]
    code: str
    name: str = ""
    student_id: str = ""
    # The key of the hash that gives the token in its QR codes. Without one, the paper cannot be scanned.
    scan_secret: str = ""

    @property
    def label(self) -> str:
        return self.name or f"Version {self.code}"

    @cached_property
    def problems(self) -> list[list[Question]]:
        """The parts of each problem. A problem without parts has one."""
        return group_parts(chain.from_iterable(map(Question.split_parts, self.questions)))

    @cached_property
    def parts(self) -> list[Question]:
        """Every part of every problem, in order."""
        return list(chain.from_iterable(self.problems))


def derive_version_code(*identity: object) -> str:
    """Return a six-character code, such as K7Q-F2M, that is a hash of `identity`."""
    encoded = base64.b32encode(hashlib.sha256(repr(identity).encode()).digest()).decode()
    unambiguous = encoded.replace("I", "8").replace("O", "9")
    return f"{unambiguous[:3]}-{unambiguous[3:6]}"


def generate_version_codes(
    count: int, find_used: Callable[[set[str]], Iterable[str]] = lambda codes: ()
) -> list[str]:
    """Return `count` distinct random codes. `find_used` returns those of its argument that are in use."""
    codes: set[str] = set()
    while len(codes) < count:
        candidates = {derive_version_code(secrets.token_hex()) for _ in range(count - len(codes))}
        codes |= candidates.difference(find_used(candidates))
    return list(codes)


def generate_scan_secret() -> str:
    """Return a random `Paper.scan_secret`. Each paper needs its own."""
    return secrets.token_hex(16)


def build_file_stem(paper: Paper, number: str) -> str:
    """Return a file name stem that is valid on every file system. The prefix `number` makes it unique."""
    label = f"{paper.name} {paper.student_id}" if paper.name else f"version {paper.code}"
    safe_label = re.sub(r"[\W_]+", "-", unicodedata.normalize("NFC", label)).strip("-")
    return f"{number}-{safe_label[:_MAX_STEM_LENGTH]}".rstrip("-")


@lru_cache(maxsize=1024)
def find_unprintable_reason(problem: ProblemDefinition) -> str:
    """Return why `problem` cannot be solved with a calculator and printed tables, or "" if it can."""
    for download in list_data_downloads(draw_variant(problem, seed=0)) if problem.visible_data_sets else ():
        if not is_printable(download):
            return (
                f"Its data set {download.name} has {download.row_count:,} rows; a paper has room for "
                f"{MAX_PRINTED_ROWS} rows and {MAX_PRINTED_CELLS} values."
            )
    if problem.has_parts:
        reasons = ((part.letter, find_unprintable_reason(part)) for part in problem.parts)
        return next((f"Part ({letter}): {reason}" for letter, reason in reasons if reason), "")
    if not ANSWER_TYPES[problem.kind].is_numeric:
        return ""
    if problem.needs_sampler or problem.allows_sampling_error:
        return "It needs a computer, to run a sampler or to read its draws."
    if methods := problem.numerical_methods:
        return f"It needs a computer, for the numerical method {' and '.join(methods)}."
    if any(FUNCTIONS[name].is_tabulated for name in problem.step_sequence.functions):
        lookup_count = sum(lookup.for_key for lookup in list_table_lookups(draw_variant(problem, seed=0)))
        if lookup_count > MAX_LOOKUPS:
            return (
                f"It needs {lookup_count} values from statistical tables; a paper has room for {MAX_LOOKUPS}."
            )
    return ""
