"""Evaluates the steps of a part again, from values that replace earlier steps."""

import math
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from bayes_engine.errors import EvaluationError
from bayes_engine.formulas.budget import OperationBudget
from bayes_engine.formulas.values import Scope, get_components
from bayes_engine.problem_format.definition import ProblemDefinition
from bayes_engine.problem_format.elements import Route

_remove_steps = lru_cache(maxsize=1024)(ProblemDefinition.remove_steps)


def recompute_steps(
    part: ProblemDefinition, true_scope: Scope, values: Scope
) -> tuple[ProblemDefinition, Scope]:
    """Return `part` without the steps in `values`, and the scope in which its other steps follow from them.

    Raise `ProblemError` if a step fails.
    """
    part = _remove_steps(part, frozenset(values))
    with OperationBudget(part.file, part.operation_limit):
        scope = part.step_sequence.evaluate_steps(true_scope | values)
        # A route that bypasses a carried step would stretch the range back to the true key.
        routes = tuple(route for route in part.routes if _does_route_give_key(route, scope, part.key_step))
    return part if routes == part.routes else replace(part, routes=routes), scope


def _does_route_give_key(route: Route, scope: Scope, key_step: str) -> bool:
    with suppress(EvaluationError):
        results = get_components(route.step_sequence.evaluate_result(scope))
        keys = get_components(scope[key_step])
        return len(results) == len(keys) and all(
            type(result) is float and math.isclose(result, key)
            for result, key in zip(results, keys, strict=True)
        )
    return False
