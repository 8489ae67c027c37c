"""Runs the `check-problems` checks on a revision and summarises the results for storage and display."""

import operator
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Annotated

import numpy as np
from pydantic import Field, TypeAdapter, with_config

from bayes_engine import Problem, ProblemError, parse_problem
from bayes_engine.answer_types import LmsInput
from bayes_engine.checks import FULL_DRAW_COUNT, check_problem
from bayes_engine.checks.guessability import DrawSummary
from bayes_engine.plots import Chart, Layer, Plot
from bayes_engine.problem_format.line_numbers import find_error_line
from practice.models import Revision
lazy from exports.pdf.renderer import find_print_error

_MAX_ERROR_LENGTH = 500
_SEED_PATTERN = re.compile(r"\(seed (\d{1,9})\)$")

_HISTOGRAM_BIN_COUNT = 30
_MAX_REJECTION_REASONS = 10


@dataclass(frozen=True)
class SourceError:
    """A ProblemError with its line number in the source. The field names are stored as JSON."""

    field: str
    cause: str
    line: int | None

    @classmethod
    def from_problem_error(cls, error: ProblemError, source: str) -> SourceError:
        return cls(_sanitize_text(error.field), _sanitize_text(error.cause), find_error_line(error, source))

    @property
    def seed(self) -> int | None:
        """The seed of the draw in which the error occurred, if the message has one."""
        match = _SEED_PATTERN.search(self.cause)
        return int(match[1]) if match else None


def _sanitize_text(text: str) -> str:
    """Truncate `text` and replace unprintable characters, since an error may quote any part of the file."""
    return "".join(character if character.isprintable() else " " for character in text[:_MAX_ERROR_LENGTH])


@with_config(serialize_by_alias=True)
@dataclass(frozen=True)
class CheckSummary:
    """The results of checking a revision. `Revision.findings` stores each field under its alias or name."""

    errors: Annotated[list[SourceError], Field(alias="faults")]
    draw_count: Annotated[int, Field(alias="draws")] = 0
    distinct_count: Annotated[int, Field(alias="distinct")] = 0
    percent_rejected: float = 0
    # Each rejection reason, with the percentage of all attempted draws that it rejected.
    reasons: list[tuple[str, float]] = field(default_factory=list)
    best_fixed_percent: float | None = None
    key_plot: Annotated[Plot | None, Field(alias="spread")] = None
    notes: list[str] = field(default_factory=list)
    # These are stored only when they are set.
    advice: Annotated[list[SourceError], Field(exclude_if=operator.not_)] = field(default_factory=list)
    is_fixed: Annotated[bool, Field(exclude_if=operator.not_)] = False
    part_plots: Annotated[list[tuple[str, Plot]], Field(exclude_if=operator.not_)] = field(
        default_factory=list
    )

    @property
    def key_plots(self) -> list[tuple[str, Plot]]:
        """The letter of each part, which is "" without parts, and the distribution of its key."""
        return [("", self.key_plot)] if self.key_plot else self.part_plots


CHECK_SUMMARY_JSON = TypeAdapter(CheckSummary)


def check_revision(
    revision: Revision, progress: Callable[[int, int], None]
) -> tuple[Problem | None, CheckSummary]:
    """Return the parsed problem, or None if it is invalid, and the results of its checks.

    Calls `progress(done, total)` as the draws are checked.
    """
    try:
        problem = parse_problem(revision.source, revision.problem.slug, files=revision.load_files())
    except ProblemError as error:
        return None, CheckSummary([SourceError.from_problem_error(error, revision.source)])
    report = check_problem(problem, FULL_DRAW_COUNT, progress, find_print_error, is_strict=False)
    attempt_count = report.draw_count + report.rejections.total()
    best_guess_rate = report.best_fixed_answer_rate
    plots = {
        part.letter: _plot_key_distribution(part, draws)
        for part in problem.parts
        if not problem.is_fixed
        and (draws := report.summaries.get(part.name))
        and len({(draw.key_numbers, draw.correct_option) for draw in draws}) > 1
    }
    return problem, CheckSummary(
        errors=[SourceError.from_problem_error(error, revision.source) for error in report.errors],
        draw_count=report.draw_count,
        distinct_count=report.distinct_count,
        percent_rejected=100 * (1 - report.acceptance_rate),
        reasons=[
            (reason, 100 * count / attempt_count)
            for reason, count in report.rejections.most_common(_MAX_REJECTION_REASONS)
        ],
        best_fixed_percent=None if best_guess_rate is None else 100 * best_guess_rate,
        key_plot=plots.pop("", None),
        notes=report.notes,
        advice=[SourceError.from_problem_error(advice, revision.source) for advice in report.advice],
        is_fixed=problem.is_fixed,
        part_plots=list(plots.items()),
    )


def _plot_key_distribution(problem: Problem, draws: Sequence[DrawSummary]) -> Plot:
    if problem.answer_type.has_options:
        names, counts = zip(*Counter(draw.correct_option for draw in draws).most_common(8), strict=True)
        bars = Layer("bars", list(range(len(names))), counts)
        description = ", ".join(f"{name} {count} times" for name, count in zip(names, counts, strict=True))
        return Plot(
            [Chart([bars], "Right option", "Draws", categories=names)], f"The right option: {description}."
        )
    keys = [draw.key_numbers for draw in draws]
    # The cells of a table share one histogram, as do the numbers of any key whose size varies between draws.
    if problem.answer_type.has_columns or len(set(map(len, keys))) > 1:
        keys = [(number,) for key in keys for number in key]
    key_columns = np.array(keys).clip(-1e150, 1e150).T
    labels = [f"Parameter {number}" for number in range(1, len(key_columns) + 1)]
    if len(labels) == 1:
        labels = ["Key"]
    elif problem.answer_type.lms_input == LmsInput.NUMBER_PAIR:
        labels = ["Lower end", "Upper end"]
    description = " ".join(
        f"{label}: from {keys.min():.3g} to {keys.max():.3g}, with median {np.median(keys):.3g}."
        for label, keys in zip(labels, key_columns, strict=True)
    )
    return Plot(
        [_build_histogram(keys, label) for label, keys in zip(labels, key_columns, strict=True)], description
    )


def _build_histogram(keys: np.ndarray, label: str) -> Chart:
    # A margin gives the bins a width even when every key is the same.
    margin = 1e-6 * (np.abs(keys).max() or 1)
    counts, edges = np.histogram(
        keys, np.linspace(keys.min() - margin, keys.max() + margin, _HISTOGRAM_BIN_COUNT + 1)
    )
    return Chart([Layer("histogram", edges.tolist(), counts.tolist())], label, "Draws")
