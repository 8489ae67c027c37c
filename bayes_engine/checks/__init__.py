"""Checks, over many draws, that a problem is marked fairly and renders correctly."""

from bayes_engine.checks.guessability import FULL_DRAW_COUNT
from bayes_engine.checks.report import CheckReport, check_problem, check_single_draw

__all__ = ["FULL_DRAW_COUNT", "CheckReport", "check_problem", "check_single_draw"]
