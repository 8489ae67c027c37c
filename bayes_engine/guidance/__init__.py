"""Hints and the walkthrough, derived from a problem's steps. Neither reveals the key."""

from bayes_engine.guidance.hints import Hint, build_hints
from bayes_engine.guidance.walkthrough import StepResult, Walkthrough, has_walkthrough

__all__ = ["Hint", "StepResult", "Walkthrough", "build_hints", "has_walkthrough"]
