from random import Random

from bayes_engine.errors import SourceLocation
from bayes_engine.formulas.budget import OperationBudget
from bayes_engine.formulas.compiler import GENERATOR_KEY
from bayes_engine.formulas.formula import Formula
from bayes_engine.formulas.values import from_plain
from bayes_engine.samplers import Chains


def _evaluate_within(budget, text, seed, values):
    scope = {
        name: value if isinstance(value, Chains) else from_plain(value) for name, value in values.items()
    }
    with budget:
        return Formula(text, SourceLocation("f.toml"))(scope | {GENERATOR_KEY: Random(seed)})


def evaluate_formula(text, seed=0, **values):
    """Evaluate the formula `text` within the default operation budget."""
    return _evaluate_within(OperationBudget("f.toml"), text, seed, values)


def count_operations(text, **values):
    budget = OperationBudget("f.toml")
    _evaluate_within(budget, text, 0, values)
    return budget.consumed
