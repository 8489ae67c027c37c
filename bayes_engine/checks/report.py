"""Runs every check on one problem."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from bayes_engine.checks.advice import AdvisoryError
from bayes_engine.checks.conclusions import ConclusionCounter
from bayes_engine.checks.follow_through import find_follow_through_errors
from bayes_engine.checks.guessability import (
    FULL_DRAW_COUNT,
    DrawSummary,
    find_best_guesses,
    find_guessability_errors,
    summarise_draw,
)
from bayes_engine.checks.leaks import find_key_leaks
from bayes_engine.checks.marking import find_example_errors, find_marking_errors
from bayes_engine.checks.print_samples import PrintCheck, SampleSelector
from bayes_engine.checks.priors import find_prior_conflicts
from bayes_engine.checks.texts import find_missing_texts, find_omitted_parameters, find_rendering_errors
from bayes_engine.checks.working import find_working_errors
from bayes_engine.errors import EvaluationError, ProblemError, SourceLocation
from bayes_engine.formulas.budget import OPERATION_LIMIT, OperationBudget
from bayes_engine.problem_format.definition import STORY
from bayes_engine.problems.drawing import DrawRejectedError
from bayes_engine.problems.partition import get_partition_key
from bayes_engine.problems.problem import Problem
from bayes_engine.problems.variant import Variant

# At a lower rate, drawing a variant from one partition could exhaust its attempts.
MIN_ACCEPTANCE_RATE = 0.03
# Fewer draws than this can miss a rare story or mistake by chance.
MIN_COVERAGE_DRAWS = 500
# The mean draw may use this fraction of its operation limit. Issuing to a class then takes seconds, and a
# long run of rejections almost never reaches the limit.
MAX_MEAN_BUDGET_FRACTION = 1 / 25
# With fewer sets of numbers, the right options in one partition can be far from evenly distributed.
MIN_CHOICE_NUMBER_SETS = 50
# The draws of a fixed question differ only in which options they show, and in what order.
FIXED_DRAW_COUNT = 30


@dataclass
class CheckReport:
    """The errors, advice and statistics from checking one problem.

    An error is a wrong grade, a leak or a failed draw. With `is_strict`, all advice counts as errors too.
    """

    slug: str
    is_strict: bool = True
    draw_count: int = 0
    # By the name of the part.
    summaries: dict[str, list[DrawSummary]] = field(default_factory=lambda: defaultdict(list))
    rejections: Counter[str] = field(default_factory=Counter)
    # For a choice, the number of draws with each partition key. None counts those in both partitions.
    partition_keys: Counter[str | None] = field(default_factory=Counter)
    _errors: dict[str, ProblemError] = field(default_factory=dict)
    _advice: dict[str, ProblemError] = field(default_factory=dict)

    @property
    def errors(self) -> list[ProblemError]:
        """The first error found in each field."""
        return list(self._errors.values())

    @property
    def advice(self) -> list[ProblemError]:
        """The findings that do not prevent publishing an instructor's own problem."""
        return list(self._advice.values())

    @property
    def notes(self) -> list[str]:
        """Remarks on the partition, which are never errors."""
        notes = []
        if shared_count := self.partition_keys[None]:
            percent = max(1, round(100 * shared_count / self.partition_keys.total()))
            notes.append(
                f"{percent}% of draws can appear both in practice, with the answer, and in graded work, "
                "because they show no drawn numbers or the same numbers too often. "
                "To keep them apart, draw numbers from wider ranges and show them in the question."
            )
        distinct_count = len(self.partition_keys.keys() - {None})
        if 0 < distinct_count < min(MIN_CHOICE_NUMBER_SETS, self.partition_keys.total() / 4):
            notes.append(
                f"Only {distinct_count} distinct sets of numbers are divided between practice and graded "
                "work, so one option may be right for most students. Draw numbers from wider ranges."
            )
        return notes

    @property
    def acceptance_rate(self) -> float:
        return self.draw_count / max(1, self.draw_count + self.rejections.total())

    @property
    def distinct_count(self) -> int:
        """The number of distinct sets of numbers, in the part that has the most."""
        return max((len({draw.key_inputs for draw in draws}) for draws in self.summaries.values()), default=0)

    @property
    def best_fixed_answer_rate(self) -> float | None:
        """The success rate of the best fixed answer to any numeric part, or None if there is no such part."""
        numeric_draws = [draws for draws in self.summaries.values() if draws[0].accepted_ranges]
        return max((find_best_guesses(draws, 1)[1] for draws in numeric_draws), default=None)

    def add_errors(self, errors: Iterable[ProblemError], seed: int | None = None) -> None:
        """Record `errors`. With `seed`, record only each field's first error, and name the seed in it."""
        for error in errors:
            findings = (
                self._advice if isinstance(error, AdvisoryError) and not self.is_strict else self._errors
            )
            if seed is None:
                findings.setdefault(str(error), error)
            elif error.field not in findings:
                findings[error.field] = ProblemError(
                    SourceLocation(error.file, error.field), f"{error.cause} (seed {seed})"
                )

    def record_rejection(self, reason: DrawRejectedError | EvaluationError, seed: int) -> None:
        """Count a rejected draw. An `EvaluationError` is also recorded as an error."""
        if isinstance(reason, EvaluationError):
            cause = f"{reason.cause}; rule such numbers out in [draw] or require"
            self.add_errors([ProblemError(SourceLocation(reason.file, reason.field), cause)], seed)
            self.rejections[f"{reason.field} fails"] += 1
        else:
            self.rejections[str(reason)] += 1


def _check_printing(report: CheckReport, selector: SampleSelector, print_check: PrintCheck) -> None:
    invalid_fields = {error.field for error in report.errors}
    for sample in selector.get_samples():
        if sample.location.field not in invalid_fields and (cause := print_check(sample)):
            report.add_errors([ProblemError(sample.location, cause)], sample.seed)


def _find_file_errors(problem: Problem) -> Iterator[ProblemError]:
    """Yield the errors that do not depend on a draw."""
    yield from find_example_errors(problem)
    for part in problem.parts:
        yield from find_omitted_parameters(part)
        yield from find_missing_texts(part)


def _find_draw_errors(variant: Variant) -> Iterator[ProblemError]:
    for part in variant.parts:
        yield from find_marking_errors(part)
        yield from find_working_errors(part)
    yield from find_rendering_errors(variant)
    if variant.problem.is_fixed:
        yield from find_key_leaks(variant)
    else:
        yield from find_prior_conflicts(variant)


def check_single_draw(problem: Problem, seed: int) -> tuple[Variant, CheckReport]:
    """Return the variant for `seed`, and the errors and advice that one draw can detect."""
    report = CheckReport(problem.slug, is_strict=False)
    variant = problem.draw(seed, on_reject=lambda reason: report.record_rejection(reason, seed))
    report.add_errors([*_find_file_errors(problem), *_find_draw_errors(variant)])
    return variant, report


class _DrawChecker:
    """Checks the draws of one problem, and collects what can be judged only over all of them."""

    def __init__(self, problem: Problem, report: CheckReport, draw_count: int) -> None:
        self._problem, self._report = problem, report
        self._drawing_budget = OperationBudget(problem.file, draw_count * problem.operation_limit)
        self._covered: set[tuple[str, str]] = set()
        self._leak_counts: Counter[tuple[str, str]] = Counter()
        self._conclusions = ConclusionCounter(problem)
        self.selector = SampleSelector()

    def check_draw(self, seed: int) -> None:
        """Check the draw `seed`. Raise `ProblemError` if it fails."""
        problem, report = self._problem, self._report
        with self._drawing_budget:
            variant = problem.draw(seed, on_reject=lambda reason: report.record_rejection(reason, seed))
        with OperationBudget(problem.file, problem.operation_limit + OPERATION_LIMIT * len(problem.parts)):
            report.add_errors(_find_draw_errors(variant), None if problem.is_fixed else seed)
            self.selector.add_variant(variant, seed)
            self._conclusions.add_variant(variant)
            if not problem.is_fixed:
                self._leak_counts.update({(leak.field, leak.cause) for leak in find_key_leaks(variant)})
                if problem.answer_type.has_options:
                    report.partition_keys[get_partition_key(problem, variant.scope)] += 1
        report.add_errors(find_follow_through_errors(variant, seed), seed)
        summaries = [summarise_draw(part) for part in variant.parts]
        for part, summary in zip(variant.parts, summaries, strict=True):
            report.summaries[part.name].append(summary)
            self._covered |= {("mistake", name) for name in part.mistakes}
        self._covered.add((STORY, variant.params.get(STORY, "")))
        report.draw_count += 1

    def find_drawing_error(self) -> ProblemError | None:
        """Return an error if the draws so far were rejected too often, or took too many operations."""
        problem, report = self._problem, self._report
        mean_cost = self._drawing_budget.consumed / max(report.draw_count, 50)
        if report.draw_count > 50 and report.acceptance_rate < MIN_ACCEPTANCE_RATE:
            most_common_reason = report.rejections.most_common(1)[0][0]
            cause = f"over {1 - MIN_ACCEPTANCE_RATE:.0%} of draws are rejected; mostly {most_common_reason}"
        elif mean_cost > problem.operation_limit * MAX_MEAN_BUDGET_FRACTION:
            cause = "is too slow to issue to a class; shorten its lists and formulas, or reject fewer draws"
        else:
            return None
        return ProblemError(SourceLocation(problem.file, "draw"), cause)

    def find_overall_errors(self) -> Iterator[ProblemError]:
        """Yield the errors in variety, leaks and coverage, once every draw has been checked."""
        problem, draw_count = self._problem, self._report.draw_count
        for part in () if problem.is_fixed else problem.parts:
            yield from find_guessability_errors(part, self._report.summaries[part.name])
        for (field_name, cause), count in self._leak_counts.items():
            # A number can equal the key by coincidence, which tells a student nothing.
            if count > max(draw_count / 3, 3):
                yield ProblemError(SourceLocation(problem.file, field_name), cause)
        if draw_count < MIN_COVERAGE_DRAWS and not problem.is_fixed:
            return
        if not problem.is_fixed:
            yield from self._conclusions.find_errors()
        expected = [
            *((STORY, name) for name in problem.stories),
            *(("mistake", mistake.name) for part in problem.parts for mistake in part.mistakes),
        ]
        cause = (
            f"never came up in {draw_count} draws: it is always rejected, "
            "or gives nothing that can be entered"
        )
        for table, name in expected:
            if (table, name) not in self._covered:
                yield AdvisoryError(SourceLocation(problem.file) / table / name, cause)


def check_problem(
    problem: Problem,
    draws: int = FULL_DRAW_COUNT,
    progress: Callable[[int, int], None] | None = None,
    print_check: PrintCheck | None = None,
    *,
    is_strict: bool = True,
) -> CheckReport:
    """Check `draws` variants of `problem`, with seeds 0, 1, 2, …, so that `show --seed` reproduces an error.

    `progress` receives the completed and total counts. `print_check` typesets the longest texts of all draws;
    `exports.pdf` provides one. `is_strict` applies the standard of the built-in problems.
    """
    draw_count = min(draws, FIXED_DRAW_COUNT) if problem.is_fixed else draws
    report = CheckReport(problem.slug, is_strict)
    report.add_errors(_find_file_errors(problem))
    checker = _DrawChecker(problem, report, draw_count)
    for seed in range(draw_count):
        try:
            checker.check_draw(seed)
        except ProblemError as error:
            report.add_errors([error], seed)
            return report
        if drawing_error := checker.find_drawing_error():
            report.add_errors([drawing_error])
            return report
        if progress:
            progress(seed + 1, draw_count)
    if print_check:
        _check_printing(report, checker.selector, print_check)
    report.add_errors(checker.find_overall_errors())
    return report
