"""The public name and the properties of each function that a formula or the student's calculator can call.

The names are part of the problem format. The manual lists the functions in this order.
"""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from bayes_engine.formulas import signatures, special
from bayes_engine.formulas.broadcasting import ArrayFunction
from bayes_engine.formulas.distributions import NUMERIC_FAMILIES, NumericFamily
from bayes_engine.formulas.functions import (
    arithmetic,
    bound_forms,
    chains,
    derived_quantities,
    distribution_values,
    distributions,
    expression_values,
    lists,
    matrices,
    posteriors,
    random_draws,
    summaries,
    targets,
    text,
)
from bayes_engine.formulas.values import Value


@dataclass(frozen=True)
class FormulaFunction:
    """A Python function `call`, under the `name` by which formulas call it."""

    name: str
    call: Callable[..., Value]
    group: str  # its heading in the manual
    is_elementwise: bool = False  # broadcasts over lists
    is_random: bool = False  # takes the random generator first, and is allowed only in [draw]
    is_on_calculator: bool = False
    is_tabulated: bool = False  # on paper, its value comes from a printed table
    needs_software: bool = False  # a numerical method, which neither a calculator nor a table replaces
    binds_variable: bool = False  # takes an expression, then the name of its variable
    cost: float = 1  # operations charged for each call
    array_call: ArrayFunction | None = None  # a faster `call` for NumPy arrays
    # What a call with exactly two unnamed arguments means instead.
    two_argument_form: FormulaFunction | None = None

    @property
    def summary(self) -> str:
        return (self.call.__doc__ or "").partition("\n")[0]

    @cached_property
    def signature(self) -> inspect.Signature:
        """The parameters that a formula passes, without annotations."""
        parameters = list(inspect.signature(self.call).parameters.values())[self.is_random :]
        return inspect.Signature([parameter.replace(annotation=parameter.empty) for parameter in parameters])

    @property
    def usage(self) -> str:
        """The call as the manual shows it, such as `round(x, [decimals])`."""
        return f"{self.name}({', '.join(signatures.format_parameters(self.signature))})"

    def bind_arguments[T](
        self, positional: Sequence[T], named: Mapping[str, T]
    ) -> tuple[list[T], dict[str, T]]:
        """Return the positional and keyword arguments of `call`. Raise `ValueError` if they do not fit."""
        try:
            return signatures.bind_arguments(self.signature, positional, named)
        except ValueError as error:
            raise ValueError(f"{error}: the function is {self.usage}") from None

    def call_with_lookup(self, lookup: Callable[..., Value], /, *arguments: float, **named: float) -> Value:
        """Return the result of a call, where `lookup(self, *arguments)` gives an entry of a printed table."""
        if named and isinstance(self.call, distributions.TailFunction):
            return self.call.call_with_lookup(partial(lookup, self), *arguments, **named)
        return lookup(self, *arguments)


def _define_functions(
    group: str, calls: Mapping[str, Callable[..., Value]], **options: Any
) -> list[FormulaFunction]:
    return [
        FormulaFunction(name, call, group, array_call=arithmetic.ARRAY_VERSIONS.get(call), **options)
        for name, call in calls.items()
    ]


_CALCULATOR_OPTIONS: dict[str, Any] = {"is_elementwise": True, "is_on_calculator": True, "cost": 5}
# Problem files used these before the r functions took a count.
_TWO_ARGUMENT_FORMS = {
    name: FormulaFunction(name, call, "Drawing", is_random=True, is_elementwise=True)
    for name, call in (("rnorm", random_draws.draw_normal), ("rbinom", random_draws.draw_binomial))
}


def _define_family_functions(suffix: str, family: type[NumericFamily]) -> Iterator[FormulaFunction]:
    define = partial(FormulaFunction, group="Distributions", is_elementwise=True, is_on_calculator=True)
    array_call = distributions.calculate_normal_densities if suffix == "norm" else None
    density_cost, tail_cost = (10, 12) if family.is_discrete else (6, 8)
    yield define(
        f"d{suffix}", distributions.DensityFunction(family), cost=density_cost, array_call=array_call
    )
    for call in (distributions.ProbabilityFunction(family), distributions.QuantileFunction(family)):
        yield define(call.prefix + suffix, call, cost=tail_cost, is_tabulated=family.is_tabulated)
    yield FormulaFunction(
        f"r{suffix}",
        distributions.RandomFunction(family),
        "Distributions",
        is_random=True,
        cost=250,
        two_argument_form=_TWO_ARGUMENT_FORMS.get(f"r{suffix}"),
    )


FUNCTIONS: dict[str, FormulaFunction] = {
    function.name: function
    for function in (
        *_define_functions(
            "Drawing",
            {
                "grid": random_draws.draw_from_grid,
                "integer": random_draws.draw_integer,
                "pick": random_draws.pick_one,
                "sample": random_draws.sample_items,
                "shares": random_draws.draw_shares,
            },
            is_random=True,
            cost=5,
        ),
        *_define_functions(
            "Numbers",
            {
                "sqrt": arithmetic.sqrt,
                "exp": arithmetic.exp,
                "log": arithmetic.log,
                "log10": arithmetic.log10,
                "abs": arithmetic.calculate_absolute_value,
                "logit": arithmetic.logit,
                "plogis": arithmetic.plogis,
                "ifelse": arithmetic.select_by_condition,
            },
            is_elementwise=True,
        ),
        *_define_functions(
            "Numbers",
            {
                "floor": arithmetic.floor,
                "ceiling": arithmetic.ceiling,
                "mod": arithmetic.mod,
                "gcd": arithmetic.gcd,
            },
            is_elementwise=True,
            cost=4,
        ),
        *_define_functions(
            "Numbers",
            {"round": arithmetic.round_to_decimals, "signif": arithmetic.round_to_figures},
            is_elementwise=True,
            cost=20,
        ),
        *_define_functions(
            "Numbers",
            {"factorial": special.factorial, "choose": special.choose},
            is_elementwise=True,
            cost=40,
        ),
        *_define_functions(
            "Numbers",
            {
                "lchoose": special.lchoose,
                "gamma": special.gamma,
                "lgamma": special.lgamma,
                "beta": special.beta,
                "lbeta": special.lbeta,
            },
            **_CALCULATOR_OPTIONS,
        ),
        *(function for item in NUMERIC_FAMILIES.items() for function in _define_family_functions(*item)),
        *_define_functions(
            "Distributions as values",
            {
                **distribution_values.CONSTRUCTORS,
                "parameters": distribution_values.list_parameters,
                "density": distribution_values.calculate_density,
                "cdf": distribution_values.calculate_cdf,
                "prior_tail": distribution_values.calculate_prior_tail,
            },
            cost=10,
        ),
        *_define_functions(
            "Expressions",
            {
                "expression": expression_values.make_expression,
                "value_at": expression_values.evaluate_expression,
            },
        ),
        *_define_functions(
            "Posteriors", {"hpd_tail": posteriors.hpd_tail}, is_elementwise=True, is_tabulated=True, cost=500
        ),
        *_define_functions("Posteriors", {"metropolis_states": posteriors.simulate_metropolis_states}),
        *_define_functions(
            "Samplers",
            {
                "beta_posterior": targets.build_beta_posterior,
                "two_rates_posterior": targets.build_two_rates_posterior,
                "logistic_posterior": targets.build_logistic_posterior,
                "regression_posterior": targets.build_regression_posterior,
                "hierarchical_posterior": targets.build_hierarchical_posterior,
                "normal_target": targets.build_normal_target,
                "bivariate_target": targets.build_bivariate_target,
                "two_modes_target": targets.build_two_modes_target,
                "posterior_mean": targets.calculate_posterior_mean,
                "posterior_sd": targets.calculate_posterior_sd,
                "posterior_density": targets.calculate_posterior_density,
                "logistic_mode": targets.find_logistic_mode,
                "ld50_quantile": derived_quantities.calculate_ld50_quantile,
                "logistic_predictive": derived_quantities.calculate_logistic_predictive,
                "regression_quantile": targets.calculate_regression_quantile,
                "mean_given_tau": targets.calculate_mean_given_tau,
                "chance_larger": targets.calculate_probability_larger,
                "tuning_challenge": targets.build_tuning_challenge,
                "ess_reached": targets.calculate_challenge_ess,
            },
        ),
        *_define_functions(
            "Samplers", {"ratio_quantile": derived_quantities.calculate_ratio_quantile}, is_elementwise=True
        ),
        *_define_functions(
            "Samplers",
            {
                "run_chains": chains.run_chains,
                "after": chains.drop_burn_in,
                "without_rows": chains.drop_rows,
                "one_chain": chains.select_chain,
                "draws_mean": chains.calculate_draws_mean,
                "draws_sd": chains.calculate_draws_sd,
                "draws_quantile": chains.calculate_draws_quantile,
                "chain_means": chains.calculate_chain_means,
                "chain_sds": chains.calculate_chain_sds,
                "acceptance_rate": chains.calculate_acceptance_rate,
                "acf": chains.calculate_autocorrelations,
                "rhat": chains.calculate_r_hat,
                "ess_bulk": chains.calculate_bulk_ess,
                "ess_tail": chains.calculate_tail_ess,
                "ess_mean": chains.calculate_mean_ess,
                "last_iterations": chains.find_last_iterations,
                "draws_list": chains.list_draws,
                "trace_panel": chains.build_trace_panel,
                "histogram_panel": chains.build_histogram_panel,
            },
        ),
        *_define_functions(
            "Lists",
            {
                "concat": lists.concatenate_lists,
                "seq": lists.make_sequence,
                "rep": lists.repeat_items,
                "letters": lists.split_characters,
                "length": lists.count_items,
                "sum": lists.sum_items,
                "prod": lists.multiply_items,
                "mean": lists.mean,
                "var": lists.var,
                "sd": lists.sd,
                "median": summaries.calculate_median,
                "quantile": summaries.calculate_quantile,
                "cov": summaries.calculate_covariance,
                "cor": summaries.calculate_correlation,
                "min": lists.find_minimum,
                "max": lists.find_maximum,
                "match": lists.find_position,
                "which_max": lists.find_maximum_position,
                "which_min": lists.find_minimum_position,
                "keep": lists.filter_items,
                "head": lists.get_first_items,
                "drop": lists.drop_first_items,
                "sort": lists.sort_items,
                "rev": lists.reverse_items,
                "unique": lists.remove_duplicates,
                "cumsum": lists.cumsum,
                "cumprod": lists.cumprod,
                "diff": lists.diff,
                "all": lists.is_all_true,
                "any": lists.is_any_true,
            },
        ),
        *_define_functions(
            "Matrices",
            {
                "matrix": matrices.build_matrix,
                "cbind": matrices.bind_columns,
                "rbind": matrices.bind_rows,
                "diag": matrices.build_diagonal,
                "t": matrices.transpose_matrix,
                "solve": matrices.solve_system,
                "det": matrices.calculate_determinant,
                "nrow": matrices.count_rows,
                "ncol": matrices.count_columns,
                "matrix_row": matrices.get_row,
                "matrix_column": matrices.get_column,
            },
            cost=15,
        ),
        *_define_functions(
            "Numerical methods",
            {"integrate": bound_forms.integrate_expression, "uniroot": bound_forms.find_expression_root},
            binds_variable=True,
            needs_software=True,
            cost=20,
        ),
        *_define_functions(
            "Text",
            {
                "percent": text.format_percent,
                "fixed": text.format_decimals,
                "figures": text.format_figures,
                "bracket": text.wrap_if_negative,
                "signed": text.format_signed_term,
                "spelled": text.format_count_as_word,
                "plural": text.select_plural,
                "count": text.format_count,
                "an": text.add_article,
                "capital": text.capitalize_text,
                "fill": text.fill_pattern,
            },
            is_elementwise=True,
            cost=5,
        ),
        *_define_functions(
            "Text",
            {
                "join": text.join_items,
                "listed": text.format_list,
                "columns": text.format_column_table,
                "rows": text.format_row_table,
            },
        ),
    )
}

CALCULATOR_FUNCTIONS: dict[str, FormulaFunction] = {
    name: function for name, function in FUNCTIONS.items() if function.is_on_calculator
}


def group_formula_functions() -> dict[str, list[FormulaFunction]]:
    """Return the formula functions by group name, for the editor and the manual."""
    groups: dict[str, list[FormulaFunction]] = {}
    for function in FUNCTIONS.values():
        groups.setdefault(function.group, []).append(function)
    return groups
