"""The plots and tables of a finished run, shown alone or in a comparison."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
from django.utils.safestring import SafeString, mark_safe

from bayes_engine.plots import Chart, Plot
from bayes_engine.plots.svg import to_svg
from bayes_engine.samplers import ALGORITHMS, Chains
from bayes_engine.samplers.chains import Array
from bayes_engine.samplers.charts import (
    build_autocorrelation_chart,
    build_histogram_chart,
    build_predictive_interval_chart,
    build_predictive_statistic_chart,
    build_replay_data,
    build_trace_chart,
    calculate_plot_range,
)
from bayes_engine.samplers.diagnostics import Diagnostics
from bayes_engine.samplers.marginals import Marginal
from bayes_engine.samplers.report import Report
from practice.lab.contexts import LabContext
from practice.models import LabRun

CLOSE_UP_ITERATIONS = 150
AUTOCORRELATION_THRESHOLD = 0.05


def _render_svg(chart: Chart, alt: str) -> SafeString:
    return mark_safe(to_svg(Plot([chart], alt), "web"))


@dataclass
class RunPresenter:
    """A finished run, with plots of one parameter. Compared runs share the axis `limits`."""

    lab_context: LabContext
    run: LabRun
    report: Report
    parameter_name: str
    limits: tuple[float, float] | None = None

    @cached_property
    def chains(self) -> Chains:
        return self.lab_context.load_chains(self.run)

    @cached_property
    def draws(self) -> Array:
        """The parameter's draws, including the burn-in, with shape (chains, iterations)."""
        return self.chains.draws[..., self.chains.names.index(self.parameter_name)]

    @cached_property
    def true_marginal(self) -> Marginal | None:
        model = self.lab_context.reference_model
        return model.marginal(self.chains.names.index(self.parameter_name)) if model else None

    @property
    def algorithm(self) -> str:
        return ALGORITHMS[self.run.settings.algorithm].title

    @property
    def diagnostics(self) -> Diagnostics:
        return self.report.diagnostics[self.parameter_name]

    @property
    def retained_draw_count(self) -> int:
        return self.chains.kept(self.parameter_name).size

    def iter_parameter_rows(self) -> Iterator[tuple[str, Diagnostics, float | None]]:
        return (
            (name, self.report.diagnostics[name], self.report.true_means.get(name))
            for name in self.lab_context.parameter_names
        )

    def render_trace(self) -> SafeString:
        starts, ends = (", ".join(f"{value:.3g}" for value in self.draws[:, index]) for index in (0, -1))
        alt = f"Traces of {self.parameter_name}. The chains begin at {starts} and end at {ends}."
        return _render_svg(build_trace_chart(self.draws, self.parameter_name, self.chains.burn_in), alt)

    def render_close_up(self) -> SafeString:
        first_draws = self.draws[:1, :CLOSE_UP_ITERATIONS]
        move_count = np.count_nonzero(np.diff(first_draws))
        alt = f"The first {first_draws.size} iterations of chain 1. Moves made: {move_count}."
        return _render_svg(build_trace_chart(first_draws, self.parameter_name), alt)

    def render_histogram(self) -> SafeString:
        comparison = " against the true density" if self.true_marginal else ""
        alt = (
            f"Histogram of the {self.retained_draw_count:,} kept draws of {self.parameter_name}{comparison}."
        )
        return _render_svg(
            build_histogram_chart(
                self.chains.kept(self.parameter_name), self.parameter_name, self.true_marginal, self.limits
            ),
            alt,
        )

    def render_autocorrelation(self) -> SafeString:
        values = self.report.autocorrelations[self.parameter_name]
        threshold_lag = next(
            (lag for lag, value in enumerate(values) if value < AUTOCORRELATION_THRESHOLD), None
        )
        description = (
            f"falls below {AUTOCORRELATION_THRESHOLD} at lag {threshold_lag}"
            if threshold_lag
            else f"is still {values[-1]:.2f} at lag {len(values) - 1}"
        )
        return _render_svg(
            build_autocorrelation_chart(values),
            f"The autocorrelation of {self.parameter_name}, which {description}.",
        )

    def render_predictive_intervals(self) -> SafeString:
        check = self.report.predictive_check
        assert check
        alt = (
            f"The {len(check.intervals)} observations against {check.x_label}, each with its 90% predictive "
            f"interval. Observations outside their interval: {check.outside_count}."
        )
        return _render_svg(build_predictive_interval_chart(check), alt)

    def render_predictive_statistic(self) -> SafeString:
        check = self.report.predictive_check
        assert check
        alt = (
            f"The {check.statistic} runs from about {check.bars[0][0]:.3g} to {check.bars[-1][0]:.3g} in the "
            f"simulated data sets, and is {check.observed:.3g} in the observed one."
        )
        return _render_svg(build_predictive_statistic_chart(check), alt)

    def list_autocorrelations(self) -> list[tuple[int, float, float]]:
        """Return (lag, autocorrelation, cumulative sum) rows, or [] if that table was not selected."""
        selection = self.run.selection
        if not (selection and selection.autocorrelations):
            return []
        values = self.report.autocorrelations[selection.quantity][1:]
        return list(zip(range(1, len(values) + 1), values, accumulate(values), strict=True))

    def build_replay_data(self) -> dict[str, Any]:
        return build_replay_data(self.chains, self.lab_context.reference_model)


def build_run_presenters(
    lab_context: LabContext, runs: Sequence[LabRun], parameter: str
) -> list[RunPresenter]:
    """Return presenters for the finished `runs`.

    An unknown `parameter` falls back to the selected or main one.
    """
    selected = runs[0].selection.quantity if runs and runs[0].selection else ""
    name = next(
        name
        for name in (parameter, selected, lab_context.main_parameter)
        if name in lab_context.parameter_names
    )
    presenters = [RunPresenter(lab_context, run, run.report, name) for run in runs if run.report]
    if len(presenters) > 1:
        ranges = [
            calculate_plot_range(presenter.chains.kept(name), presenter.true_marginal)
            for presenter in presenters
        ]
        lows, highs = zip(*ranges, strict=True)
        for presenter in presenters:
            presenter.limits = min(lows), max(highs)
    return presenters
