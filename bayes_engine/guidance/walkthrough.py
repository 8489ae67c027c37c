"""The walkthrough: each step is a question, marked on the student's own earlier values."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from bayes_engine.answer_types.accepted_ranges import STEP_ROUNDINGS, lookup_in_table
from bayes_engine.answers import Reading, Unreadable, read_answer, read_list
from bayes_engine.errors import EvaluationError
from bayes_engine.formulas.budget import OperationBudget, OperationLimitError
from bayes_engine.formulas.compiler import LOOKUP_KEY
from bayes_engine.formulas.values import Scope, Value, Vector, as_vector
from bayes_engine.guidance.hints import can_show_working, list_revealable_steps
from bayes_engine.precision import WORKING_FIGURES, Precision, is_integer, round_decimals, round_figures
from bayes_engine.problem_format.elements import Step
from bayes_engine.problems.slips import can_carry_forward, is_isolated_slip, is_systematic_error
from bayes_engine.problems.step_parts import MAX_LIST_LENGTH
from bayes_engine.problems.variant import Variant

# follows: correct, given an earlier slip. slip: wrong, and carried forward. unusable: wrong, and trivial,
# impossible or not a plausible slip. shown: the student asked to see the step.
StepOutcome = Literal["right", "follows", "slip", "unusable", "shown"]


@dataclass(frozen=True)
class StepResult:
    """One completed step, in Markdown. `show` is empty while a wrong value is being carried forward."""

    ask: str
    typed: str
    outcome: StepOutcome
    feedback: str
    show: str


def _list_asked_steps(variant: Variant) -> list[tuple[str, Step]]:
    def is_typable(value: Value) -> bool:
        items = as_vector(value)
        return 0 < len(items) <= MAX_LIST_LENGTH and all(type(item) is float for item in items)

    problem = variant.problem
    # A step that depends on a sampler's draws has no single correct value to calculate by hand.
    if variant.answer_type.is_manually_graded or problem.sampler or problem.tolerance:
        return []
    steps = list_revealable_steps(variant)
    return [
        (step.name, step)
        for step in steps
        if step.name and step.ask.text and is_typable(variant.scope[step.name])
    ]


def has_walkthrough(variant: Variant, closed_parts: Collection[str] = ()) -> bool:
    """Return whether a walkthrough can ask a step of `variant`. Earlier parts must be closed."""
    return can_show_working(variant, closed_parts) and bool(_list_asked_steps(variant))


class Walkthrough:
    """The state of a walkthrough after `entries`, one for each step. An entry of None reveals its step.

    The steps exclude the key, which is submitted as an ordinary answer. Raise `Unreadable` if an entry cannot
    be parsed.
    """

    def __init__(self, variant: Variant, entries: Sequence[str | None] = ()) -> None:
        self._variant, self._asked_steps = variant, _list_asked_steps(variant)
        self._student_values: Scope = {}
        self.steps: list[StepResult] = []
        # One budget for all the steps, since each evaluates the step sequence many times.
        self._marking_budget = OperationBudget(variant.problem.file)
        # Exhausting this one only stops wrong values from being carried.
        self._slip_budget = OperationBudget(variant.problem.file)
        self._has_isolated_slip = False
        try:
            for (name, step), entry in zip(self._asked_steps, entries, strict=False):
                self.steps.append(self._process_entry(name, step, entry))
        except OperationLimitError:
            raise Unreadable("This problem is too long to walk through any further.") from None

    @property
    def step_names(self) -> list[str]:
        """The names of the steps that are asked."""
        return [name for name, _ in self._asked_steps]

    @property
    def is_complete(self) -> bool:
        return len(self.steps) == len(self._asked_steps)

    @property
    def next_question(self) -> str:
        """The question of the next step, or of the final step once the walkthrough is complete."""
        if not self.is_complete:
            return self._render_question(self._asked_steps[len(self.steps)][1])
        return self._render_question(self._variant.problem.steps[-1], hide_unanswered=True)

    @property
    def expected_number_count(self) -> int:
        """How many numbers the next entry must contain."""
        return (
            0 if self.is_complete else len(as_vector(self._variant.scope[self.step_names[len(self.steps)]]))
        )

    @property
    def first_error_step(self) -> int | None:
        """The 1-based number of the first wrong step, or None."""
        wrong_steps = (
            number for number, step in enumerate(self.steps, 1) if step.outcome in ("slip", "unusable")
        )
        return next(wrong_steps, None)

    def is_follow_through(self, reading: Reading) -> bool:
        """Return whether the final answer `reading` is correct for the student's own values, after a slip."""
        if not self._has_slipped:
            return False
        variant, scopes = self._variant, []
        with suppress(OperationLimitError), OperationBudget(variant.problem.file):
            scopes = self._evaluate_with_roundings(self._student_values)
        for scope in scopes:
            with suppress(EvaluationError):
                key = variant.answer_type.get_key(variant.problem, scope)
                if variant.answer_type.is_close(variant, reading, key):
                    return True
        return False

    @property
    def _has_slipped(self) -> bool:
        return any(step.outcome == "slip" for step in self.steps)

    def _render_question(self, step: Step, hide_unanswered: bool = False) -> str:
        problem = self._variant.problem
        # A number in the last question could be a step that was withheld.
        if hide_unanswered and not step.ask.names.isdisjoint(
            set(problem.step_sequence.names) - self._student_values.keys()
        ):
            return ""
        with OperationBudget(problem.file), suppress(EvaluationError):
            scope = problem.build_text_scope(
                problem.step_sequence.evaluate_steps(self._variant.scope, fixed=self._student_values)
            )
            return step.ask.render(scope, problem.precision.round_step)
        return self._variant.render_text(step.ask)

    def _process_entry(self, name: str, step: Step, entry: str | None) -> StepResult:
        correct_value = self._variant.scope[name]
        value = correct_value if entry is None else _parse_entry(entry, correct_value)
        with self._marking_budget:
            ask = self._render_question(step)
            outcome: StepOutcome = "shown" if entry is None else self._mark_step(name, value)
            feedback = self._find_mistake_feedback(name, value) if outcome == "unusable" else ""
        if outcome == "unusable" and self._accept_slip(name, value):
            outcome = "slip"
        self._student_values[name] = correct_value if outcome == "unusable" else value
        show = "" if outcome in ("slip", "follows") else self._variant.render_text(step.show)
        return StepResult(ask, entry or "", outcome, feedback, show)

    def _mark_step(self, name: str, value: Value) -> StepOutcome:
        if any(self._is_close(value, scope[name]) for scope in self._correct_scopes):
            return "right"
        if any(
            self._is_close(value, scope[name])
            for scope in self._evaluate_with_roundings(self._student_values)
        ):
            return "follows" if self._has_slipped else "right"
        return "unusable"

    def _accept_slip(self, name: str, value: Value) -> bool:
        """Decide whether later steps are marked on the wrong `value` of step `name`.

        Only one isolated slip is carried, since several together can reach most other variants' values.
        """
        variant, student_values = self._variant, self._student_values
        is_systematic = is_plausible = False
        with suppress(OperationLimitError), self._slip_budget:
            is_systematic = is_systematic_error(variant, student_values, name, value, self._is_close)
            is_plausible = is_systematic or (
                not self._has_isolated_slip
                and is_isolated_slip(variant, student_values, name, value, self._is_close)
            )
        if not (is_plausible and can_carry_forward(variant, student_values | {name: value}, name)):
            return False
        self._has_isolated_slip |= not is_systematic
        return True

    @cached_property
    def _correct_scopes(self) -> list[Scope]:
        return self._evaluate_with_roundings({})

    def _evaluate_with_roundings(self, fixed: Scope) -> list[Scope]:
        sequence, scope, scopes = self._variant.problem.step_sequence, self._variant.scope, []
        for initial_scope in (scope, scope | {LOOKUP_KEY: lookup_in_table}):
            for round_step in STEP_ROUNDINGS.values():
                with suppress(EvaluationError):
                    scopes.append(sequence.evaluate_steps(initial_scope, round_step, fixed))
            with suppress(EvaluationError):
                round_value = STEP_ROUNDINGS["four figures"]
                scopes.append(sequence.evaluate_rounded_operations(initial_scope, round_value, fixed))
        return scopes

    def _is_close(self, value: Value, expected: Value) -> bool:
        """Return whether `value` matches `expected`.

        It may be off by two units in the fourth figure, rounded to three figures, or rounded as a z-score for
        a table.
        """
        uses_normal_table = "pnorm" in self._variant.problem.step_sequence.functions

        def is_item_close(typed: float, number: Value) -> bool:
            if type(number) is not float or not number:
                return bool(typed == number)
            if is_integer(number) and typed.is_integer():
                return typed == round(number)
            return (
                abs(typed - number) <= 2 * Precision(WORKING_FIGURES).calculate_unit(number)
                or typed == round_figures(number, 3)
                or (uses_normal_table and abs(number) >= 0.1 and typed == round_decimals(number, 2))
            )

        items, expected_items = as_vector(value), as_vector(expected)
        return len(items) == len(expected_items) and all(
            map(is_item_close, items, expected_items, strict=False)
        )

    def _find_mistake_feedback(self, name: str, value: Value) -> str:
        """Return the feedback of a named mistake that replaces step `name` and gives `value`, or ""."""
        variant = self._variant
        original = dict(variant.problem.step_sequence.formulas)[name]
        for mistake in variant.problem.mistakes:
            if (
                mistake.name in variant.scheme.mistakes
                and dict(mistake.step_sequence.formulas).get(name, original) is not original
            ):
                with suppress(EvaluationError):
                    if self._is_close(value, mistake.step_sequence.evaluate_steps(variant.scope)[name]):
                        return variant.render_feedback(mistake.name)
        return ""


def _parse_entry(entry: str, correct_value: Value) -> Value:
    if type(correct_value) is not Vector:
        return float(read_answer(entry, "odds" if ":" in entry else "number").exact[0])
    numbers = Vector(map(float, read_list(entry)))
    if len(numbers) != len(correct_value):
        raise Unreadable(
            f"This step takes {len(correct_value)} numbers, separated by commas, not {len(numbers)}."
        )
    return numbers
