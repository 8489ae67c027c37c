"""The set file: which problems make up a worksheet, exam or assignment, and how it is printed."""

import datetime
import tomllib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from decimal import ROUND_DOWN, Decimal
from difflib import get_close_matches
from pathlib import Path
from random import Random
from typing import Annotated, Any, Literal

import tomli_w
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    model_validator,
)

from bayes_engine.documents import DocumentError, check_markdown, list_figure_names
from bayes_engine.problem_format.definition import ProblemDefinition
from bayes_engine.problem_format.spec import CASE_INSENSITIVE
from bayes_engine.problems.bank import bank
from bayes_engine.problems.loading import load_problem
from bayes_engine.problems.problem import Problem

MAX_FILE_BYTES = 200_000
MAX_PROBLEMS = 200
# Counting every part, for one student.
MAX_ANSWERS = 500
MAX_POOL_SIZE = 50
MAX_TITLE_LENGTH = 200
MAX_INSTRUCTIONS_LENGTH = 5_000
MAX_POINTS = 1_000
MAX_COVER_LINE_LENGTH = 200
MAX_FORMULA_SHEET_LENGTH = 20_000
MAX_SPARE_PAGES = 20

_HUNDREDTH = Decimal("0.01")


def _is_file(name: str) -> bool:
    return name.lower().endswith(".toml") and "\0" not in name


Name = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=200),
    AfterValidator(lambda name: name if _is_file(name) else name.lower()),
]


class SetError(ValueError):
    """An error in a set file. The message names the file, the field and the cause."""

    def __init__(self, file: str, field: str, cause: str) -> None:
        super().__init__(": ".join(part for part in (file, field, cause) if part))


class _FrozenModel(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


def format_cover_date(value: object) -> object:
    """Return a date as text such as "9 January 2027", with its time if it has one. Others are unchanged."""
    if not isinstance(value, datetime.date):
        return value
    return f"{value.day} {value:%B %Y}" + (f", {value:%H:%M}" if isinstance(value, datetime.datetime) else "")


def format_cover_duration(value: object) -> object:
    """Return an integer as that many minutes. Other values are unchanged."""
    return f"{value} minute{'s' * (value != 1)}" if type(value) is int and value > 0 else value


def _reject_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("it contains a NUL character")
    return text


_CoverLine = Annotated[
    str,
    StringConstraints(strip_whitespace=True, max_length=MAX_COVER_LINE_LENGTH),
    AfterValidator(_reject_nul),
]


class PaperOptions(_FrozenModel):
    """The `[paper]` table: how a set is printed."""

    size: Annotated[Literal["a4", "letter"], CASE_INSENSITIVE] = "a4"
    working_space: Annotated[Literal["none", "small", "medium", "large"], CASE_INSENSITIVE] = "medium"
    large_print: bool = False
    name_box: bool = True
    # Decides whether a new run's papers get a `scan_secret`. Runs of earlier releases have none.
    scannable: bool = True
    spare_pages: int = Field(default=0, ge=0, le=MAX_SPARE_PAGES, strict=True)
    # Without a cover, the course, date and duration are printed under the title.
    cover: bool = False
    course: _CoverLine = ""
    date: Annotated[_CoverLine, BeforeValidator(format_cover_date)] = ""
    duration: Annotated[_CoverLine, BeforeValidator(format_cover_duration)] = ""
    # Markdown.
    formula_sheet: Annotated[str, Field(max_length=MAX_FORMULA_SHEET_LENGTH), AfterValidator(_reject_nul)] = (
        ""
    )


class SetEntry(_FrozenModel):
    """One problem, or a pool from which each student gets `pick` problems. Each is worth `points`."""

    pool: tuple[Name, ...] = Field(min_length=1, max_length=MAX_POOL_SIZE)
    pick: int = Field(default=1, ge=1, strict=True)
    points: Decimal = Field(default=Decimal(1), ge=0, le=MAX_POINTS, decimal_places=2)
    # Each numeric step of a solution is a part of its own.
    grade_working: bool = Field(default=False, strict=True)

    @model_validator(mode="before")
    @classmethod
    def _expand_short_forms(cls, value: Any) -> Any:
        if isinstance(value, str):
            return {"pool": [value]}
        if isinstance(value, dict) and ("problem" in value) == ("pool" in value):
            raise ValueError("give either problem or pool")
        if isinstance(value, dict) and "problem" in value:
            rest = {key: item for key, item in value.items() if key != "problem"}
            return rest | {"pool": [value["problem"]]}
        return value

    @model_validator(mode="after")
    def _check_pool(self) -> SetEntry:
        if len(set(self.pool)) < len(self.pool):
            raise ValueError("the pool names a problem twice")
        if self.pick > len(self.pool):
            raise ValueError(f"cannot pick {self.pick} from a pool of {len(self.pool)}")
        return self

    def apply_to(self, problem: Problem) -> Problem:
        """Return `problem`, one of the pool, as students get it."""
        return problem.grade_working() if self.grade_working else problem


class ProblemSet(_FrozenModel):
    """The validated content of a set file."""

    title: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_TITLE_LENGTH)]
    instructions: str = Field(default="", max_length=MAX_INSTRUCTIONS_LENGTH)
    problems: tuple[SetEntry, ...] = Field(min_length=1, max_length=MAX_PROBLEMS)
    paper: PaperOptions = PaperOptions()

    @model_validator(mode="after")
    def _check_length(self) -> ProblemSet:
        if sum(entry.pick for entry in self.problems) > MAX_PROBLEMS:
            raise ValueError(f"a set gives a student at most {MAX_PROBLEMS} problems")
        return self

    @property
    def names(self) -> tuple[str, ...]:
        """Every slug or path that the set names, once each, in order."""
        return tuple(dict.fromkeys(name for entry in self.problems for name in entry.pool))

    @property
    def total_points(self) -> Decimal:
        return sum((entry.points * entry.pick for entry in self.problems), Decimal(0))

    def apply_default_points(self, problems: Mapping[str, Problem]) -> ProblemSet:
        """Return a copy in which each entry whose file gave no points has those of its `problems`."""
        entries = tuple(
            entry
            if "points" in entry.model_fields_set
            else entry.model_copy(update={"points": get_default_points(entry.pool, problems)})
            for entry in self.problems
        )
        return self.model_copy(update={"problems": entries})


def get_default_points(pool: Iterable[str], problems: Mapping[str, Problem]) -> Decimal:
    """Return the most points that a problem of `pool` has in its own file: 1 unless it has parts."""
    return max(problems[name].points if name in problems else Decimal(1) for name in pool)


def find_size_error(entries: Iterable[SetEntry], problems: Mapping[str, Problem]) -> str:
    """Return why `entries` give a student too many answers, or "". Unknown problems count as one part."""
    answer_count = sum(
        entry.pick
        * max(len(entry.apply_to(problems[name]).parts) if name in problems else 1 for name in entry.pool)
        for entry in entries
    )
    if answer_count <= MAX_ANSWERS:
        return ""
    return f"A set gives a student at most {MAX_ANSWERS} parts, and this one can give {answer_count}."


@dataclass(frozen=True)
class PickedProblem:
    """A problem assigned to one student. `entry` is an index into the set's `problems`."""

    entry: int
    name: str
    points: Decimal
    grade_working: bool = False


def split_points[P: ProblemDefinition](problem: P, total: Decimal) -> dict[P, Decimal]:
    """Divide `total` among the parts of `problem`, in the file's proportions and in whole hundredths."""
    shares = [total * part.points / problem.points for part in problem.parts]
    points = [share.quantize(_HUNDREDTH, ROUND_DOWN) for share in shares]
    # The largest remainders are rounded up. Between equal ones, the later part is.
    order = sorted(range(len(points)), key=lambda index: (shares[index] - points[index], index), reverse=True)
    for index in order[: int((total - sum(points)) / _HUNDREDTH)]:
        points[index] += _HUNDREDTH
    return dict(zip(problem.parts, points, strict=True))


def pick_problems(problem_set: ProblemSet, seed: int) -> tuple[PickedProblem, ...]:
    """Return one student's problems, in the set's order.

    Store the result, since an edit to the set changes what `seed` gives.
    """
    rng = Random(seed)
    return tuple(
        PickedProblem(index, entry.pool[pool_index], entry.points, entry.grade_working)
        for index, entry in enumerate(problem_set.problems)
        for pool_index in sorted(rng.sample(range(len(entry.pool)), entry.pick))
    )


def parse_set(data: bytes, file: str, known_slugs: Collection[str] | None = None) -> ProblemSet:
    """Parse the content of a set file, which error messages call `file`. No other file is opened.

    Raise `SetError` if it is invalid, or names a problem that is not in `known_slugs` (if given).
    """
    if len(data) > MAX_FILE_BYTES:
        raise SetError(file, "", f"a set file holds at most {MAX_FILE_BYTES:,} bytes")
    try:
        problem_set = ProblemSet.model_validate(tomllib.loads(data.decode("utf-8-sig")))
    except UnicodeDecodeError as error:
        raise SetError(file, "", "not UTF-8 text; save it as UTF-8") from error
    except ValidationError as error:
        raise _convert_validation_error(file, error) from error
    except (ValueError, RecursionError) as error:
        raise SetError(file, "", f"not valid TOML: {error}") from error
    texts = {"instructions": problem_set.instructions, "paper.formula_sheet": problem_set.paper.formula_sheet}
    for field, markdown in texts.items():
        try:
            validate_instructions(markdown)
        except DocumentError as error:
            raise SetError(file, field, str(error)) from error
    if known_slugs is not None:
        validate_problem_names(problem_set, file, known_slugs)
    return problem_set


def load_set(path: Path) -> tuple[ProblemSet, dict[str, Problem]]:
    """Return the set at `path`, and its problems by name.

    Raise `SetError` or `ProblemError` if a file is invalid.

    A name that ends in .toml is a path relative to the set's directory.
    """
    try:
        with path.open("rb") as file:
            problem_set = parse_set(file.read(MAX_FILE_BYTES + 1), str(path))
    except OSError as error:
        raise SetError(str(path), "", f"cannot be read: {error.strerror}") from error
    file_names = [name for name in problem_set.names if _is_file(name)]
    validate_problem_names(problem_set, str(path), [*bank(), *file_names])
    problems = {
        name: load_problem(path.parent / name) if name in file_names else bank()[name]
        for name in problem_set.names
    }
    if cause := find_size_error(problem_set.problems, problems):
        raise SetError(str(path), "problems", cause)
    return problem_set.apply_default_points(problems), problems


def dump_set(problem_set: ProblemSet) -> str:
    """Return the shortest TOML that `parse_set` reads back as `problem_set`."""
    data = problem_set.model_dump(exclude_defaults=True)
    data["problems"] = [_dump_entry(entry) for entry in problem_set.problems]
    has_carriage_return = "\r" in problem_set.instructions + problem_set.paper.formula_sheet
    return tomli_w.dumps(data, multiline_strings=not has_carriage_return)


def validate_instructions(markdown: str) -> None:
    """Raise `DocumentError` if `markdown` is invalid or embeds a figure."""
    check_markdown(markdown)
    if list_figure_names(markdown):
        raise DocumentError("Only a problem can show a figure.")


def validate_problem_names(problem_set: ProblemSet, file: str, known_names: Collection[str]) -> None:
    """Raise `SetError` if `problem_set` names a problem that is not in `known_names`."""
    for number, entry in enumerate(problem_set.problems, 1):
        for name in entry.pool:
            if name not in known_names:
                hint = "".join(
                    f'; did you mean "{suggestion}"?'
                    for suggestion in get_close_matches(name, known_names, 1)
                )
                raise SetError(file, f"problems[{number}]", f'there is no problem "{name}"{hint}')


def _dump_entry(entry: SetEntry) -> str | dict[str, Any]:
    data: dict[str, Any] = {"problem": entry.pool[0]}
    if len(entry.pool) > 1:
        data = {"pool": entry.pool, "pick": entry.pick}
    # A course's own problem can gain parts, which would change its default.
    if entry.points != 1 or not all(name in bank() and not bank()[name].has_parts for name in entry.pool):
        data["points"] = int(entry.points) if entry.points % 1 == 0 else float(entry.points)
    if entry.grade_working:
        data["grade_working"] = True
    return entry.pool[0] if len(data) == 1 else data


def _convert_validation_error(file: str, error: ValidationError) -> SetError:
    # A misspelt field is reported as both unknown and missing. The first error shows the misspelling.
    details = min(error.errors(), key=lambda details: details["type"] != "extra_forbidden")
    field = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in details["loc"])
    causes = {
        "extra_forbidden": "there is no such field",
        "missing": "this field is required",
        "too_short": "name at least one problem",
        "tuple_type": 'write a list, such as ["beta-mean", "beta-map"]',
        "model_type": "write a table, or for a problem its slug in quotes",
    }
    cause = causes.get(
        details["type"], details["msg"].removeprefix("Value error, ").replace("Tuple", "The list")
    )
    return SetError(file, field.lstrip("."), cause)
