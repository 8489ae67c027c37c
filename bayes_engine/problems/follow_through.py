"""Marks a part on the student's own answers to earlier parts. docs/instructor/marking.md states the rules."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

from bayes_engine.answers import Reading
from bayes_engine.errors import ProblemError
from bayes_engine.formulas.budget import OperationBudget
from bayes_engine.formulas.values import Scope, Value, Vector, get_components
from bayes_engine.marking_scheme import Verdict
from bayes_engine.problems.carry_rules import (
    Part,
    can_carry_answer,
    is_credible_slip,
    is_wrong_method_accepted,
    requires_credible_slip,
)
from bayes_engine.problems.restatements import infer_restated_values
from bayes_engine.problems.unrounded_reuse import build_widened_scheme, iter_shifted_values

# With more wrong answers than this, they are carried all together, and the first and latest singly.
MAX_COMBINED_SLIPS = 3
# The operations for all recomputed keys of one part, as a multiple of the problem's `operation_limit`.
BUDGET_FACTOR = 2


@dataclass
class _CarriedAnswer:
    # The variant whose key gave `verdict`.
    part: Part
    verdict: Verdict
    # The steps that the answer states.
    values: Scope
    # For a named mistake, every step and parameter of its calculation, unrounded.
    mistake_values: Scope
    # A later calculation followed from it, so the student worked with it.
    is_confirmed: bool = False

    @property
    def is_right(self) -> bool:
        return self.verdict.outcome == "right"

    @cached_property
    def unrounded_values(self) -> Scope:
        """`values`, but with the right items of a list unrounded."""
        return {name: _restore_right_items(self.part, name, typed) for name, typed in self.values.items()}

    @cached_property
    def implied_values(self) -> Scope:
        """`values`, with the steps that they restate."""
        return infer_restated_values(self.part.problem, self.part.scope, self.values)

    @cached_property
    def shifted_values(self) -> list[Scope]:
        """`implied_values`, once for each wrong number, with that number moved by its rounding error."""
        part, key_step = self.part, self.part.problem.key_step
        scopes = [] if self.mistake_values else iter_shifted_values(part, self.values)
        return [
            infer_restated_values(
                part.problem, part.scope, values | _extract_components(part, values.get(key_step))
            )
            for values in scopes
        ]

    @cached_property
    def is_credible(self) -> bool:
        return is_credible_slip(self.part, self.verdict)


class FollowThroughMarker[P: Part]:
    """Marks the parts of one variant in order, and carries each answer into the later parts."""

    def __init__(self) -> None:
        self._answers: list[_CarriedAnswer] = []

    def add_answers(self, parts: Iterable[P], texts: Mapping[str, str]) -> dict[str, Verdict]:
        """Mark and carry the answer in `texts` to each of `parts` that has one. Return the verdicts."""
        verdicts = {}
        for part in parts:
            if (name := part.problem.name) in texts:
                verdicts[name], basis = self._find_best_verdict(part, part.mark(texts[name]))
                if part.problem is not part.problem.root.parts[-1]:
                    self._confirm_answers(part, verdicts[name])
                    self._record_answer(basis, verdicts[name])
        return verdicts

    def improve_verdict(self, part: P, verdict: Verdict) -> Verdict:
        """Return the best of `verdict`, which is by the true key, and the verdicts by the carried answers."""
        return self._find_best_verdict(part, verdict)[0]

    def iter_carried_variants(self, part: P) -> Iterator[P]:
        """Yield `part` with its key recomputed, for each fair way to continue from the carried answers."""
        # One budget for all the continuations, because their number grows with the wrong answers.
        budget = OperationBudget(part.problem.file, BUDGET_FACTOR * part.problem.operation_limit)
        for values, slips in _generate_continuations(self._list_answers(part)):
            try:
                with budget:
                    carried = part.carry_values(values)
                    if not _is_fair(part, carried, values, slips):
                        continue
                    shifted_scopes = (
                        {name: value for name, value in shifted.items() if name in values}
                        for slip in slips
                        for shifted in slip.shifted_values
                    )
                    scheme = build_widened_scheme(carried, shifted_scopes)
            except ProblemError:
                continue
            yield carried.with_scheme(scheme)

    def _list_answers(self, part: P) -> list[_CarriedAnswer]:
        """Return the carried answers that can change the key of `part`."""
        earlier_names = {earlier.name for earlier in part.problem.earlier_parts}
        return [answer for answer in self._answers if answer.part.problem.name in earlier_names]

    def _find_best_verdict(self, part: P, verdict: Verdict) -> tuple[Verdict, P]:
        """Return the best verdict, and the variant whose key gave it."""
        best, basis = verdict, part
        if verdict.outcome != "wrong" or verdict.reading is None:
            return best, basis
        for carried in self.iter_carried_variants(part):
            try:
                candidate = carried.answer_type.mark_answer(carried, verdict.reading)
            except ProblemError:  # a feedback text is undefined for the student's values
                continue
            if _rank_verdict(candidate) > _rank_verdict(best):
                best, basis = replace(candidate, is_follow_through=candidate.score > verdict.score), carried
            if best.outcome == "right":
                break
        return best, basis

    def _confirm_answers(self, part: P, verdict: Verdict) -> None:
        if verdict.outcome == "right" and verdict.is_follow_through and part.answer_type.is_numeric:
            for answer in self._list_answers(part):
                answer.is_confirmed = True

    def _record_answer(self, part: P, verdict: Verdict) -> None:
        problem, reading = part.problem, verdict.reading
        if reading is None or not (values := _extract_stated_values(part, reading)):
            return
        with suppress(ProblemError), OperationBudget(problem.file, problem.operation_limit):
            mistake_values = _evaluate_mistake(part, verdict.mistake)
            if verdict.outcome == "right" or can_carry_answer(part, reading, values, bool(mistake_values)):
                values |= _extract_components(part, values.get(problem.key_step))
                self._answers.append(_CarriedAnswer(part, verdict, values, mistake_values))


def _extract_stated_values(part: Part, reading: Reading) -> Scope:
    """Return the values that `reading` gives the key's step and a table's columns."""
    value = part.answer_type.to_step_value(part, reading)
    key_values = {} if value is None else {part.problem.key_step: value}
    return key_values | part.answer_type.to_column_values(part, reading)


def _extract_components(part: Part, value: Value | None) -> Scope:
    """Return the steps that the key's formula lists, with their components of the answer `value`."""
    if value is None or not _has_same_form(part, value):
        return {}
    return {name: get_components(value)[index] for index, name in part.problem.component_steps.items()}


def _is_fair(part: Part, carried: Part, values: Scope, slips: Sequence[_CarriedAnswer]) -> bool:
    """Return whether `carried`, which is `part` recomputed from `values`, still takes work to answer.

    `slips` are the wrong answers in `values`. Named mistakes need no screening.
    """
    if slips and all(slip.mistake_values for slip in slips):
        return True
    if is_wrong_method_accepted(part, carried):
        return False
    return not requires_credible_slip(part, carried, values) or all(
        slip.is_credible or (slip.is_confirmed and part.answer_type.has_options) for slip in slips
    )


def _rank_verdict(verdict: Verdict) -> tuple[float, bool, bool]:
    return verdict.score, verdict.is_rounding_error, verdict.mistake is not None


def _generate_continuations(
    answers: Sequence[_CarriedAnswer],
) -> Iterator[tuple[Scope, Sequence[_CarriedAnswer]]]:
    """Yield the step values from which a student may have continued, and the wrong answers among them.

    The student may have reused every answer as typed, or only some wrong ones with other values unrounded,
    or the intermediate values of a named mistake, or the steps that the answers restate.
    """
    wrong_answers = [answer for answer in answers if not answer.is_right]
    if len(wrong_answers) <= MAX_COMBINED_SLIPS:
        sizes = range(len(wrong_answers), 0, -1)
        subsets = [subset for size in sizes for subset in combinations(wrong_answers, size)]
    else:
        singles = (wrong_answers[0], *wrong_answers[-MAX_COMBINED_SLIPS:])
        subsets = [tuple(wrong_answers), *((answer,) for answer in singles)]
    seen: list[Scope] = [{}]
    for used in (*subsets, answers):
        # Generators, so that a scope is calculated only if the earlier ones did not accept the answer.
        for scopes in (
            (answer.values for answer in used),
            (answer.unrounded_values for answer in used),
            (answer.mistake_values or answer.values for answer in used),
            (answer.implied_values for answer in used),
        ):
            if (values := {name: value for scope in scopes for name, value in scope.items()}) not in seen:
                seen.append(values)
                yield values, [answer for answer in used if not answer.is_right]


def _restore_right_items(part: Part, name: str, value: Value) -> Value:
    """Return `value`, but if it is a list, with each item that rounds an item of step `name` unrounded."""
    exact, calculate_unit = part.scope[name], part.scheme.precision.calculate_unit
    if type(value) is not Vector or type(exact) is not Vector or len(value) != len(exact):
        return value
    return Vector(
        number if type(number) is float and abs(item - number) <= calculate_unit(number) else item
        for item, number in zip(value, exact, strict=True)
    )


def _has_same_form(part: Part, value: Value) -> bool:
    """Return whether the components of `value` are the arguments of the key's formula."""
    key = part.scope[part.problem.key_step]
    components = get_components(key)
    if len(get_components(value)) != len(components):
        return False
    return getattr(value, "family", None) == getattr(key, "family", None) and all(
        index < len(components) and components[index] == part.scope[name]
        for index, name in part.problem.component_steps.items()
    )


def _evaluate_mistake(part: Part, name: str | None) -> Scope:
    """Return the values that the mistake `name` changes, or {} if it is not a `[[mistake]]` of `part`."""
    for mistake in reversed(part.problem.mistakes):
        if mistake.name == name and mistake.is_applicable(part.scope):
            scope = mistake.step_sequence.evaluate_steps(part.scope)
            shared_names = [step for step in mistake.step_sequence.names if step in part.scope]
            return {step: scope[step] for step in shared_names if scope[step] != part.scope[step]}
    return {}
