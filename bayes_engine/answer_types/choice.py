"""The `choice` answer type."""

from collections.abc import Sequence
from random import Random
from typing import ClassVar

from bayes_engine.answer_types.base import (
    CORRECT_MESSAGE,
    INCORRECT_MESSAGE,
    AnswerType,
    LmsInput,
    VariantContext,
)
from bayes_engine.answer_types.fields import PaperField
from bayes_engine.answers import Reading, Unreadable, read_answer
from bayes_engine.errors import ProblemError, SourceLocation
from bayes_engine.formulas.values import Scope, Value, Vector
from bayes_engine.marking_scheme import Key, MarkingScheme, Verdict
from bayes_engine.problem_format.definition import ProblemDefinition
from bayes_engine.problem_format.elements import assign_option_letters
from bayes_engine.problem_format.spec import ProblemSpec

DEFAULT_OPTION_COUNT = 8


class ChoiceAnswer(AnswerType):
    """One of the problem's options. The key is an option's id; students see and submit only letters."""

    kind = "choice"
    has_options = True
    max_option_count: ClassVar[int] = DEFAULT_OPTION_COUNT
    max_guess_success_rate = 0.5
    instruction = "Choose one."
    web_input = "choice"
    cell_instruction = "Choose one, and fill in its cell."
    paper_input: ClassVar[tuple[str | float, ...]] = (3.5,)
    needs_working_space = False
    lms_input = LmsInput.SINGLE_CHOICE

    def validate_spec(self, spec: ProblemSpec, root: SourceLocation) -> None:
        super().validate_spec(spec, root)
        if (spec.answer.options or 0) > self.max_option_count:
            raise ProblemError(root / "answer" / "options", f"should be at most {self.max_option_count}")

    def to_key(self, problem: ProblemDefinition, value: Value) -> Key:
        if value not in problem.options:
            raise ValueError(f"the last step must give the id of an option, not {value!r}")
        return str(value)

    def draw_options(self, problem: ProblemDefinition, scope: Scope, rng: Random) -> Vector:
        key = self.get_key(problem, scope)
        wrong_ids = [
            option.id for option in problem.options.values() if option.id != key and option.is_offered(scope)
        ]
        option_count = problem.spec.answer.options or DEFAULT_OPTION_COUNT
        ids = [str(key), *rng.sample(wrong_ids, min(len(wrong_ids), option_count - 1))]
        return self.order_options(problem, ids, rng)

    def order_options(self, problem: ProblemDefinition, ids: Sequence[str], rng: Random) -> Vector:
        """Return `ids` shuffled, or in file order if `answer.shuffle` is false."""
        if problem.spec.answer.shuffle:
            return Vector(rng.sample(ids, len(ids)))
        return Vector(option_id for option_id in problem.options if option_id in ids)

    def build_scheme(self, problem: ProblemDefinition, scope: Scope) -> MarkingScheme:
        key = self.get_key(problem, scope)
        wrong_ids = [option_id for option_id in problem.get_option_ids(scope) if option_id != key]
        mistakes = {problem.options[option_id].mistake: option_id for option_id in wrong_ids}
        return MarkingScheme(self.kind, problem.precision, key, mistakes=mistakes)

    def find_rejection_reason(
        self, problem: ProblemDefinition, scope: Scope, scheme: MarkingScheme
    ) -> str | None:
        text_scope, rounding = problem.build_text_scope(scope), problem.precision.round_step
        texts = [
            problem.options[option_id].text.render(text_scope, rounding)
            for option_id in problem.get_option_ids(scope)
        ]
        if len(texts) < 2:
            return "there is no wrong option"
        return "two options have the same text" if len(set(texts)) < len(texts) else None

    def parse_text(self, text: str) -> Reading:
        return read_answer(text, "choice")

    def parse_answer(self, variant: VariantContext, text: str) -> Reading:
        """Accept the letter or the id of an option that `variant` shows."""
        entry = str(self.parse_text(text).value).lower()
        for option_id, letter in assign_option_letters(variant.option_ids):
            if entry in (option_id, letter.lower()):
                return Reading(value=option_id, exact=(), text=letter)
        raise Unreadable("Choose one of the options.")

    def sanitize_entry(self, text: str) -> str:
        """Accept only a letter, because a student could guess the id of the right option."""
        return "" if len(text.strip()) > 1 else text

    def mark_answer(self, variant: VariantContext, reading: Reading) -> Verdict:
        if reading.value == variant.scheme.key:
            return Verdict("right", CORRECT_MESSAGE, reading=reading)
        option = variant.problem.options[str(reading.value)]
        return Verdict(
            "wrong", variant.render_text(option.feedback) or INCORRECT_MESSAGE, option.mistake, reading
        )

    def to_step_value(self, variant: VariantContext, reading: Reading) -> Value | None:
        return reading.value

    def render_feedback(self, variant: VariantContext, mistake: str) -> str:
        return variant.render_text(variant.problem.options[str(variant.scheme.mistakes[mistake])].feedback)

    def limit_attempts(self, option_count: int, attempt_count: int) -> int:
        """Allow at most half as many attempts as options, so that guessing succeeds at most half the time."""
        return min(attempt_count, max(option_count // 2, 1))

    def list_paper_fields(self, variant: VariantContext) -> tuple[PaperField, ...]:
        return (PaperField(len(variant.option_ids), has_options=True),)

    def format_answer(self, variant: VariantContext, value: Key) -> str:
        text = variant.render_text(variant.problem.options[str(value)].text)
        letter = self.format_entry(variant, value)
        return f"{letter}. {text}" if letter else f"{text} (not among the options shown)"

    def format_entry(self, variant: VariantContext, value: Key) -> str:
        return next(
            (letter for option_id, letter in assign_option_letters(variant.option_ids) if option_id == value),
            "",
        )
