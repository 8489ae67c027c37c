"""The `number` answer type, including tuning challenges, which are marked by a sampler run."""

import math

from bayes_engine.answer_types.base import (
    VariantContext,
)
from bayes_engine.answer_types.numeric import NumericAnswer
from bayes_engine.answers import Reading
from bayes_engine.marking_scheme import Verdict
from bayes_engine.samplers.run import InvalidSettingError
from bayes_engine.samplers.tuning import TuningChallenge


class NumberAnswer(NumericAnswer):
    """Any number. If the problem's `[sampler]` table has a `challenge`, the number is a proposal SD."""

    kind = "number"
    web_placeholder = "A number, or a sum to work out"

    def mark_answer(self, variant: VariantContext, reading: Reading) -> Verdict:
        if challenge := get_challenge(variant):
            return mark_tuning_run(variant, challenge, reading)
        return super().mark_answer(variant, reading)

    def describe_accepted_answers(self, variant: VariantContext, full_precision: bool) -> str:
        if get_challenge(variant):
            return "any SD whose run in the lab reaches the stated ESS"
        return super().describe_accepted_answers(variant, full_precision)


def get_challenge(variant: VariantContext) -> TuningChallenge | None:
    """Return the variant's tuning challenge, or None. Other answer types ignore a `challenge` entry."""
    if "challenge" not in variant.problem.sampler or variant.problem.kind != NumberAnswer.kind:
        return None
    challenge = variant.scope["challenge"]
    return challenge if isinstance(challenge, TuningChallenge) else None


def mark_tuning_run(
    variant: VariantContext, challenge: TuningChallenge, reading: Reading, ess: float | None = None
) -> Verdict:
    """Return the verdict on the proposal SD in `reading`.

    `ess` is the result of a stored run with that SD. Without it, the same run is made now.
    """
    scale = float(reading.exact[0])
    try:
        achieved_ess = challenge.calculate_ess(scale) if ess is None else ess
    except InvalidSettingError as error:
        return Verdict("unreadable", str(error))
    if achieved_ess >= challenge.goal:
        message = f"Correct. That run has an ESS of {math.floor(achieved_ess):,}."
        return Verdict("right", message, reading=reading)
    # The mistakes mean "too small" or "too large", so the nearest by ratio applies at any distance.
    ratios = {
        name: max(value / scale, scale / value)
        for name, value in variant.scheme.mistakes.items()
        if isinstance(value, float) and value > 0
    }
    if mistake := min(ratios, key=ratios.__getitem__, default=None):
        return Verdict("wrong", NumberAnswer().render_feedback(variant, mistake), mistake, reading)
    return Verdict("wrong", "With this SD the run falls short of the goal.", None, reading)
