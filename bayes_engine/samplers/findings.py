"""Explains a run's diagnostics to a student: what went wrong, how to tell, and what to try."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from bayes_engine.samplers.chains import Array, Chains
from bayes_engine.samplers.diagnostics import Diagnostics, calculate_mean_ess, diagnose
from bayes_engine.samplers.predictive import PredictiveCheck
from bayes_engine.samplers.run import Settings

# The thresholds for R-hat and ESS are those of Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021).
WARNING_R_HAT, ERROR_R_HAT, MIN_ESS = 1.01, 1.1, 400
LOW_ACCEPTANCE, HIGH_ACCEPTANCE = 0.12, 0.8
LOW_EFFICIENCY = 0.04
MAX_START_DISTANCE_SDS = 5
MAX_MEAN_ERROR_MCSES = 6
LONG_STALL_ITERATIONS = 100
MAX_SD_RATIO = 1.5
MIN_PREDICTIVE_TAIL = 0.01


@dataclass(frozen=True)
class Finding:
    """One observation about a run, written for the student. `code` identifies its kind."""

    code: str
    severity: Literal["success", "warning", "error"]
    title: str
    text: str


def explain_run(
    chains: Chains,
    settings: Settings,
    diagnostics: Mapping[str, Diagnostics],
    true_means: Mapping[str, float] | None = None,
) -> list[Finding]:
    """Return the findings for a run, causes before symptoms. Omit `true_means` if they must stay hidden."""
    lowest_ess_name = min(diagnostics, key=lambda name: diagnostics[name].ess or 0)
    findings = list(_check_proposal(chains, settings, diagnostics[lowest_ess_name]))
    if diagnostics[lowest_ess_name].ess is None:
        return findings
    if not findings:
        findings += _check_starts(chains, lowest_ess_name)
    findings += _check_convergence(chains, diagnostics)
    if true_means and not findings:
        findings += _check_true_means(diagnostics, true_means)
    if settings.chains == 1:
        text = "R-hat compares chains, so one chain has none. Run four, from starts far apart."
        findings.append(Finding("one-chain", "warning", "One chain cannot check itself", text))
    if findings:
        return findings
    draw_count, ess = (
        chains.kept(lowest_ess_name).size,
        int(min(item.bulk_ess or 0 for item in diagnostics.values())),
    )
    text = (
        f"The chains agree with one another, and their {draw_count:,} draws are worth about "
        f"{ess:,} independent ones. To halve the MCSE, run four times as long."
    )
    return [Finding("healthy", "success", "This run looks healthy", text)]


def explain_predictive_check(check: PredictiveCheck) -> list[Finding]:
    """Return a finding if the replications of `check` rarely resemble the data, or else []."""
    if check.tail_share >= MIN_PREDICTIVE_TAIL:
        return []
    text = (
        f"Under {MIN_PREDICTIVE_TAIL:.0%} of the data sets simulated from the posterior are as extreme as "
        f"the real one in their {check.statistic}. R-hat and ESS judge only the sampler, "
        "and a longer run cannot help: change the model."
    )
    return [Finding("misfit", "error", "The model does not fit the data", text)]


def _check_proposal(
    chains: Chains, settings: Settings, lowest_ess_diagnostics: Diagnostics
) -> Iterator[Finding]:
    acceptance_text = f"{chains.acceptance:.1%} of proposals were accepted"
    is_inefficient = (lowest_ess_diagnostics.ess or 0) < LOW_EFFICIENCY * settings.chains * (
        settings.iterations - settings.burn_in
    )
    if settings.algorithm == "gibbs":
        if is_inefficient:
            text = (
                "Gibbs accepts every move, but changes one parameter at a time. Where the others pin that "
                "one down, each move is short. Run for longer, or use a proposal that moves them together."
            )
            yield Finding("dependent", "warning", "The parameters hold each other back", text)
    elif settings.algorithm == "hastings":
        stall_length = _measure_longest_stall(chains.kept(chains.names[0]))
        if settings.scale < 1 and (
            is_inefficient or stall_length >= min(LONG_STALL_ITERATIONS, settings.iterations / 4)
        ):
            text = (
                f"A chain stood still for {stall_length:,} iterations. It had reached a point that the "
                "target favours far more than the proposal does, and such a point is hard to leave. "
                "Widen the proposal."
            )
            yield Finding("narrow-proposal", "error", "The proposal is too narrow", text)
        elif chains.acceptance < LOW_ACCEPTANCE or lowest_ess_diagnostics.ess is None:
            text = (
                f"Only {acceptance_text}: most fall where the target has almost no mass. Try a width near 1."
            )
            yield Finding("wide-proposal", "error", "The proposal is too wide", text)
    elif chains.acceptance < LOW_ACCEPTANCE or lowest_ess_diagnostics.ess is None:
        text = (
            f"Only {acceptance_text}. Most land where the density is tiny, so a chain stays put and its "
            "trace has long flat stretches. Try a smaller proposal SD, aiming to accept between a quarter "
            "and a half."
        )
        yield Finding("large-steps", "error", "The steps are too large", text)
    elif chains.acceptance > HIGH_ACCEPTANCE:
        text = (
            f"{acceptance_text}, which sounds good and is not: each move is so short that the next draw "
            "nearly repeats the last. Try a larger proposal SD, aiming to accept between a quarter and a "
            "half."
        )
        yield Finding("small-steps", "error", "The steps are too small", text)


def _check_starts(chains: Chains, name: str) -> Iterator[Finding]:
    draws = chains.kept(name)
    second_half = draws[:, draws.shape[1] // 2 :]
    if (diagnose(second_half).r_hat or 1) < ERROR_R_HAT:
        margin = MAX_START_DISTANCE_SDS * second_half.std()
        if np.any((draws[:, 0] < second_half.min() - margin) | (draws[:, 0] > second_half.max() + margin)):
            text = (
                "The kept draws begin while a chain is still travelling from its start, and that journey "
                "distorts every summary. Find where the traces have all levelled off, and discard at least "
                "that much."
            )
            yield Finding("short-burn-in", "error", "The burn-in is too short", text)
    elif second_half.mean(axis=1).std() > 2 * np.median(second_half.std(axis=1)) and _is_mixing(second_half):
        text = (
            "Each chain looks fine alone, but they have found different parts of the target and seldom cross "
            "between them. Running longer hardly helps: the proposal must be able to jump the gap."
        )
        yield Finding("separate-modes", "error", "The chains have settled in different places", text)


def _check_convergence(chains: Chains, diagnostics: Mapping[str, Diagnostics]) -> Iterator[Finding]:
    name = max(diagnostics, key=lambda name: diagnostics[name].r_hat or 0)
    lowest_ess_name = min(diagnostics, key=lambda name: diagnostics[name].lowest_ess)
    r_hat, ess = diagnostics[name].r_hat or 0, diagnostics[lowest_ess_name].lowest_ess
    if r_hat > WARNING_R_HAT:
        if r_hat == diagnostics[name].folded_r_hat:
            yield from _check_spreads(chains, name)
        text = (
            f"R-hat for {name} is {r_hat:,.3f}, and should be under {WARNING_R_HAT}. The answer still "
            "depends on where the chains started, so do not rely on it yet."
        )
        yield Finding(
            "disagreement", "error" if r_hat > ERROR_R_HAT else "warning", "The chains disagree", text
        )
    elif ess < MIN_ESS:
        is_tail = ess != diagnostics[lowest_ess_name].bulk_ess
        text = (
            f"For {'the ends of an interval' if is_tail else 'the centre of the posterior'}, the draws of "
            f"{lowest_ess_name} are worth only about {int(ess):,} independent ones (the "
            f"{'tail' if is_tail else 'bulk'} ESS). Below {MIN_ESS}, even the diagnostics are unreliable."
        )
        yield Finding("few-draws", "warning", "There are too few effective draws", text)


def _check_spreads(chains: Chains, name: str) -> Iterator[Finding]:
    sds = chains.kept(name).std(axis=1, ddof=1)
    narrowest, widest = int(sds.argmin()), int(sds.argmax())
    if sds[widest] > MAX_SD_RATIO * sds[narrowest]:
        text = (
            f"The SD of {name} is {sds[narrowest]:.2g} in chain {narrowest + 1}, but {sds[widest]:.2g} in "
            f"chain {widest + 1}. Chains can share a centre and still cover different ranges, as when one is "
            "stuck in a narrow region or another is far out in a tail. Compare the widths of the traces."
        )
        yield Finding("unequal-spread", "error", "The chains have different spreads", text)


def _check_true_means(
    diagnostics: Mapping[str, Diagnostics], true_means: Mapping[str, float]
) -> Iterator[Finding]:
    for name, statistics in diagnostics.items():
        if abs(statistics.mean - true_means[name]) > MAX_MEAN_ERROR_MCSES * (statistics.mcse or 0):
            text = (
                f"The draws of {name} average {statistics.mean:.3g}, "
                f"but its true mean is {true_means[name]:.3g}. "
                "Diagnostics only know where the chains have been. Start them far apart, to give them a "
                "chance to disagree."
            )
            yield Finding("missed", "error", "The diagnostics pass, and the answer is wrong", text)
            return


def _is_mixing(draws: Array) -> bool:
    """Return whether the median ESS of the individual chains exceeds 10."""
    return float(np.median([calculate_mean_ess(chain[None]) for chain in draws])) > 10


def _measure_longest_stall(draws: Array) -> int:
    moves = np.ones((len(draws), draws.shape[1] + 1), bool)
    moves[:, 1:-1] = draws[:, 1:] != draws[:, :-1]
    return int(np.diff(np.flatnonzero(moves)).max())
