"""Checks that a problem varies enough that no fixed answer or guessing strategy succeeds often."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bayes_engine.answer_types.base import TRIVIAL_GUESS_REASON
from bayes_engine.checks.advice import AdvisoryError
from bayes_engine.checks.option_cues import find_revealing_opening, iter_winning_strategies, list_openings
from bayes_engine.errors import ProblemError, SourceLocation
from bayes_engine.marking_scheme import AcceptedRange, get_key_numbers, get_key_options
from bayes_engine.problem_format.definition import STORY
from bayes_engine.problems.problem import Problem
from bayes_engine.problems.screening import is_reason_screened
from bayes_engine.problems.variant import Variant

FULL_DRAW_COUNT = 1000
MIN_DISTINCT_DRAWS = 400
# The attempts that homework allows by default, and the fraction of draws that as many guesses may win.
GUESS_COUNT = 3
MAX_GUESSING_RATE = 0.3


@dataclass(frozen=True)
class DrawSummary:
    """The properties of one variant that the guessability checks need."""

    key_inputs: str
    key_numbers: tuple[float, ...]
    accepted_ranges: tuple[AcceptedRange, ...]
    # With options: the guessing strategies that select the right one.
    winning_strategies: frozenset[str]
    has_two_options: bool
    correct_option: str = ""
    # With one right option: its first words, each with the fraction of the options that start with them.
    openings: tuple[tuple[str, float], ...] = ()


def summarise_draw(variant: Variant) -> DrawSummary:
    """Return the `DrawSummary` of `variant`."""
    right_ids = get_key_options(variant.key) if variant.options else ()
    right = [option for option in variant.options if option.id in right_ids]
    key_inputs = repr([variant.params[name] for name in sorted(variant.problem.key_inputs - {STORY})])
    return DrawSummary(
        key_inputs,
        get_key_numbers(variant.key),
        variant.accepted_ranges,
        frozenset(iter_winning_strategies(variant.options, right)),
        len(variant.options) == 2,
        ", ".join(right_ids),
        list_openings(variant.options, right),
    )


def calculate_max_success_rate(limit: float, draw_count: int, allow_sampling_error: bool = False) -> float:
    """Return the fraction of `draw_count` draws that a guess may win, if its true rate may be `limit`.

    The result includes sampling error if `draw_count` is below `FULL_DRAW_COUNT`, or with
    `allow_sampling_error`.
    """
    if draw_count >= FULL_DRAW_COUNT and not allow_sampling_error:
        return limit
    return limit + 3.5 * math.sqrt(limit * (1 - limit) / draw_count) + 2 / draw_count


def find_best_guesses(summaries: Sequence[DrawSummary], count: int) -> tuple[list[tuple[float, ...]], float]:
    """Return `count` answers of which one is right for the most `summaries`, and their success rate.

    Each answer is the best for the draws that the earlier ones miss.
    """
    # The size of a table can vary between draws, and a student sees it before answering.
    groups: dict[int, list[DrawSummary]] = {}
    for summary in summaries:
        groups.setdefault(len(summary.accepted_ranges), []).append(summary)
    results = [_count_best_guess_wins(group, count) for group in groups.values()]
    return max(results, key=lambda result: result[1])[0], sum(wins for _, wins in results) / len(summaries)


def _count_best_guess_wins(
    summaries: Sequence[DrawSummary], count: int
) -> tuple[list[tuple[float, ...]], int]:
    lows = np.array([[accepted.low for accepted in summary.accepted_ranges] for summary in summaries])
    highs = np.array([[accepted.high for accepted in summary.accepted_ranges] for summary in summaries])
    # The maximum overlap is at some range's lower bound. For intervals, the keys are candidates too.
    candidates = np.unique(
        np.concatenate(
            [lows[:FULL_DRAW_COUNT], [summary.key_numbers for summary in summaries[:FULL_DRAW_COUNT]]]
        ),
        axis=0,
    )
    wins = np.array([((lows <= answer) & (answer <= highs)).all(axis=1) for answer in candidates])
    guesses: list[tuple[float, ...]] = []
    while len(guesses) < count and wins.any():
        best = wins.sum(axis=1).argmax()
        guesses.append(tuple(candidates[best].tolist()))
        wins = wins[:, ~wins[best]]
    return guesses, len(summaries) - wins.shape[1]


def find_guessability_errors(problem: Problem, summaries: Sequence[DrawSummary]) -> Iterator[ProblemError]:
    """Yield advice if `summaries` are too alike, or one answer or strategy is right too often."""
    if problem.answer_type.has_options:
        yield from _check_option_strategies(problem, summaries)
    if problem.answer_type.is_numeric:
        yield from _check_fixed_answers(problem, summaries)


def _check_option_strategies(problem: Problem, summaries: Sequence[DrawSummary]) -> Iterator[ProblemError]:
    # With two options, every strategy's expected success rate equals the limit.
    has_two_options = any(summary.has_two_options for summary in summaries)
    limit = calculate_max_success_rate(
        problem.answer_type.max_guess_success_rate, len(summaries), allow_sampling_error=has_two_options
    )
    win_counts = Counter(strategy for summary in summaries for strategy in summary.winning_strategies)
    for strategy, win_count in sorted(win_counts.items()):
        if (success_rate := win_count / len(summaries)) > limit:
            cause = f"{strategy} wins {success_rate:.0%} of draws; aim for half or less"
            yield AdvisoryError(problem.location / "option", cause)
    if opening := find_revealing_opening([summary.openings for summary in summaries]):
        cause = f"the right option nearly always starts with “{opening}”, and many wrong ones do not"
        yield AdvisoryError(problem.location / "option", cause)


def _check_fixed_answers(problem: Problem, summaries: Sequence[DrawSummary]) -> Iterator[ProblemError]:
    location = problem.location if problem.parent else SourceLocation(problem.file, "draw")
    draw_count = len(summaries)
    if not is_reason_screened(problem, TRIVIAL_GUESS_REASON):
        cause = (
            "a trivial guess is right in nearly every draw: the key is 0, 0.5, 1 or a number in the question"
        )
        yield AdvisoryError(location, cause)
    if draw_count > 1 and len({summary.key_numbers for summary in summaries}) == 1:
        yield AdvisoryError(location, "the key is the same for every student: no drawn number changes it")
        return
    distinct = list({summary.key_inputs: summary for summary in summaries}.values())
    min_count = min(MIN_DISTINCT_DRAWS, draw_count * MIN_DISTINCT_DRAWS // FULL_DRAW_COUNT)
    if len(distinct) < min_count:
        cause = f"{draw_count} draws gave only {len(distinct)} distinct sets of numbers; aim for {min_count}"
        yield AdvisoryError(location, cause)
    yield from _check_guesses(problem, location, summaries, distinct)


def _check_guesses(
    problem: Problem, location: SourceLocation, *samples: Sequence[DrawSummary]
) -> Iterator[ProblemError]:
    for count, limit in ((1, problem.answer_type.max_guess_success_rate), (GUESS_COUNT, MAX_GUESSING_RATE)):
        guesses, rate = max(
            (find_best_guesses(sample, count) for sample in samples), key=lambda best: best[1]
        )
        if rate > calculate_max_success_rate(limit, len(samples[0])):
            text = "; ".join(", ".join(f"{number:.6g}" for number in guess) for guess in guesses)
            subject = f"the answer {text}" if count == 1 else f"one of the answers {text}"
            yield AdvisoryError(
                location, f"{subject} is right for {rate:.1%} of draws; aim for {limit:.0%} or less"
            )
            return
