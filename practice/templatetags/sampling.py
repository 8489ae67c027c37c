"""Number formats and tags for the lab's templates. An undefined diagnostic is shown as a dash."""

import math

from django import template

from bayes_engine import Variant
from bayes_engine.answer_types.number import get_challenge
from bayes_engine.formulas.functions.text import format_figures
from bayes_engine.formulas.phrases import format_number, make_phrase, render_phrase
from bayes_engine.problems.sampler_data import get_chains, get_posterior

register = template.Library()
UNDEFINED = "–"


@register.filter
def has_sampler_lab(variant: Variant) -> bool:
    """Return whether the variant can be opened in the lab."""
    return bool(get_chains(variant) or get_challenge(variant) or get_posterior(variant))


@register.filter
def format_significant_figures(value: float | None, count: int) -> str:
    return UNDEFINED if value is None else render_phrase(make_phrase(format_figures(value, float(count))))


@register.filter
def format_plain_number(value: float) -> str:
    return format_number(value)


@register.filter
def format_rounded(value: float) -> str:
    """Show a whole number in full, and any other to three significant figures."""
    return format_number(value) if value.is_integer() else format_significant_figures(value, 3)


@register.filter
def format_count(value: float | None) -> str:
    """Round down, so that an ESS just below a goal is never displayed as reaching it."""
    return UNDEFINED if value is None else f"{math.floor(value):,}"


@register.filter
def format_percent(fraction: float) -> str:
    return f"{fraction:.0%}" if 0.1 <= fraction <= 0.9 or fraction in (0, 1) else f"{fraction:.2%}"


@register.filter
def format_r_hat(value: float | None) -> str:
    return f"{value:.3f}" if value is not None and value < 10 else format_significant_figures(value, 2)
