"""Markov chain Monte Carlo: the models, the algorithms, and the diagnostics of a run."""

from bayes_engine.samplers.chains import Chains
from bayes_engine.samplers.models import MODELS, Model
from bayes_engine.samplers.run import ALGORITHMS, Settings, get_default_settings, sample

__all__ = ["ALGORITHMS", "MODELS", "Chains", "Model", "Settings", "get_default_settings", "sample"]
