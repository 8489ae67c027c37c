"""Preset runs that show common failures, each with settings or a model that fix it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayes_engine.samplers import Settings, sample
from practice.lab.targets import TARGETS

# Presets share one seed, so that a whole class sees the same failure.
PRESET_SEED = 1953


@dataclass(frozen=True)
class Preset:
    slug: str
    title: str
    description: str
    target: str
    failing_settings: Settings
    fix_description: str
    fixed_settings: Settings
    # Set if the fix is another model.
    fixed_target: str = ""

    @cached_property
    def thumbnail(self) -> list[str]:
        """SVG points for each chain of a short run with the failing settings, in a 240 by 70 viewBox."""
        model = TARGETS[self.target].model
        settings = replace(self.failing_settings, iterations=600, burn_in=0)
        draws = sample(model, settings, np.random.default_rng(PRESET_SEED)).draws[:, ::5, model.focus]
        heights = 68 - 66 * (draws - draws.min()) / np.ptp(draws)
        return [
            " ".join(f"{2 * index},{height:.0f}" for index, height in enumerate(chain)) for chain in heights
        ]


_SMALL_STEPS = Settings(scale=0.002)
_LARGE_STEPS = Settings(scale=30, iterations=2000)
_NO_BURN_IN = Settings(scale=0.6, iterations=3000, burn_in=0, starts=(25, 40, 55, 70))
_SEPARATE_MODES = Settings(scale=1, starts=(-7, -4, 4, 7))
_MISSED_MODE = Settings(scale=1.2, starts=(3, 4, 6, 7))
_CORRELATED_GIBBS = Settings("gibbs", iterations=2000, burn_in=200)
_FUNNEL = Settings("gibbs", iterations=2000, burn_in=200)
_NARROW_PROPOSAL = Settings(
    "hastings", scale=0.12, iterations=2000, burn_in=200, starts=(0.1, 0.15, 0.25, 0.3)
)

PRESETS = {
    preset.slug: preset
    for preset in (
        Preset(
            "timid-steps",
            "Timid steps",
            "Nearly every proposal is accepted. Why is that bad news?",
            "beta-binomial",
            _SMALL_STEPS,
            "Take steps 100 times as long",
            replace(_SMALL_STEPS, scale=0.2),
        ),
        Preset(
            "reckless-steps",
            "Reckless steps",
            "Bold proposals should cover more ground. Do they?",
            "beta-binomial",
            _LARGE_STEPS,
            "Match the steps to the target",
            replace(_LARGE_STEPS, scale=0.2),
        ),
        Preset(
            "no-burn-in",
            "No burn-in",
            "The chains start far away, and every draw is kept.",
            "logistic",
            _NO_BURN_IN,
            "Discard the journey, and run for longer",
            replace(_NO_BURN_IN, iterations=10_000, burn_in=1500),
        ),
        Preset(
            "split-chains",
            "Two stories",
            "Four chains, each sure of itself, and two different answers.",
            "two-modes",
            _SEPARATE_MODES,
            "Take steps that can jump the valley",
            replace(_SEPARATE_MODES, scale=10),
        ),
        Preset(
            "fooled-diagnostics",
            "Perfect, and wrong",
            "R-hat is 1.00 and the traces look lovely. What could be missing?",
            "two-modes",
            _MISSED_MODE,
            "Start far apart, with longer steps",
            replace(_MISSED_MODE, scale=10, starts=()),
        ),
        Preset(
            "zigzag",
            "The zigzag",
            "Gibbs never rejects a move, and still gets nowhere fast.",
            "correlated-pair",
            _CORRELATED_GIBBS,
            "Propose both parameters together",
            replace(_CORRELATED_GIBBS, algorithm="hastings"),
        ),
        Preset(
            "funnel",
            "The funnel",
            "When tau is small the groups cannot spread, and until they spread tau stays small.",
            "eight-schools",
            _FUNNEL,
            "Propose tau and the groups together",
            replace(_FUNNEL, algorithm="hastings"),
        ),
        Preset(
            "thin-tails",
            "Stuck in the tail",
            "A proposal that hugs the peak makes the tails a trap.",
            "beta-binomial",
            _NARROW_PROPOSAL,
            "Make the proposal as wide as the target",
            replace(_NARROW_PROPOSAL, scale=1),
        ),
        Preset(
            "wrong-model",
            "Right sampler, wrong model",
            "Every diagnostic passes. Could this model have produced the data?",
            "growth-curve",
            Settings("hastings"),
            "Model the log of the count",
            Settings("hastings"),
            fixed_target="regression",
        ),
    )
}
