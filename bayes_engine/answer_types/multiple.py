"""The `multiple` answer type."""

import re
from collections.abc import Set
from random import Random
from string import ascii_uppercase

from bayes_engine.answer_types.base import CORRECT_MESSAGE, INCORRECT_MESSAGE, LmsInput, VariantContext
from bayes_engine.answer_types.choice import ChoiceAnswer
from bayes_engine.answers import Reading, Unreadable
from bayes_engine.answers.normalization import strip_entry
from bayes_engine.formulas.values import Scope, Value, Vector, as_vector
from bayes_engine.marking_scheme import Key, MarkingScheme, Verdict, get_key_options
from bayes_engine.problem_format.definition import ProblemDefinition
from bayes_engine.problem_format.elements import assign_option_letters

MAX_OPTION_COUNT = len(ascii_uppercase)
# Each misjudged option costs this many options' shares of the credit. With five options, a random selection
# then earns 0.09 on average. A lower cost pays more for guessing, because a score cannot be negative.
ERROR_COST = 3

_SEPARATOR = re.compile(r"(?:[\s,;&+]|(?<![\w-])and(?![\w-]))+")


def calculate_credit(selected: Set[str], key: Set[str], option_count: int) -> float:
    """Return the score, from 0 to 1, of `selected` among `option_count` options. `key` are the right ones."""
    error_count = len(selected ^ key)
    if error_count and len(selected) in (0, option_count):
        return 0.0
    return _calculate_credit_after_errors(error_count, option_count)


def _calculate_credit_after_errors(error_count: int, option_count: int) -> float:
    return max(option_count - ERROR_COST * error_count, 0) / option_count


class MultipleAnswer(ChoiceAnswer):
    """Any number of options. The key is the ids of the right ones that the variant shows, in file order."""

    kind = "multiple"
    max_option_count = MAX_OPTION_COUNT
    feedback_reveals_key = True
    instruction = "Choose all that apply."
    web_input = "multiple"
    cell_instruction = "Choose all that apply, and fill in their cells."
    paper_input = ()
    lms_input = LmsInput.MULTIPLE_CHOICE
    lms_instruction = instruction

    def to_key(self, problem: ProblemDefinition, value: Value) -> Key:
        ids = as_vector(value)
        if not ids:
            raise ValueError("at least one option must be right; add one such as “None of these”")
        for option_id in ids:
            if option_id not in problem.options:
                raise ValueError(
                    f"the last step must give a list of option ids, and {option_id!r} is not one"
                )
        return tuple(option_id for option_id in problem.options if option_id in ids)

    def draw_options(self, problem: ProblemDefinition, scope: Scope, rng: Random) -> Vector:
        """Return one right option and a sample of the others, so the number of right ones is not known."""
        right_ids = get_key_options(self.get_key(problem, scope))
        first_id = rng.choice(right_ids)
        other_ids = [
            option.id
            for option in problem.options.values()
            if option.id != first_id and (option.id in right_ids or option.is_offered(scope))
        ]
        option_count = problem.spec.answer.options or MAX_OPTION_COUNT
        ids = [first_id, *rng.sample(other_ids, min(len(other_ids), option_count - 1))]
        return self.order_options(problem, ids, rng)

    def build_scheme(self, problem: ProblemDefinition, scope: Scope) -> MarkingScheme:
        right_ids = get_key_options(self.get_key(problem, scope))
        shown_ids = [option_id for option_id in problem.options if option_id in problem.get_option_ids(scope)]
        # Only a regrade can leave no right option among those shown.
        key = tuple(option_id for option_id in shown_ids if option_id in right_ids) or right_ids
        mistakes: dict[str, Key] = {
            problem.options[wrong_id].mistake: tuple(id for id in shown_ids if id in (*key, wrong_id))
            for wrong_id in shown_ids
            if wrong_id not in key
        }
        return MarkingScheme(self.kind, problem.precision, key, mistakes=mistakes)

    def parse_text(self, text: str) -> Reading:
        return _make_reading(_split_letters(text))

    def parse_answer(self, variant: VariantContext, text: str) -> Reading:
        """Accept the letters or the ids of options that `variant` shows."""
        letters_by_id = dict(assign_option_letters(variant.option_ids))
        words = _SEPARATOR.split(text.lower())
        letters = _split_letters(" ".join(letters_by_id.get(word, word) for word in words))
        if not letters <= set(letters_by_id.values()):
            raise Unreadable(f"Choose among the options A to {max(letters_by_id.values())}.")
        return _make_reading(letters)

    def sanitize_entry(self, text: str) -> str:
        """Separate all characters, so that each is read as a letter and no word as the id of an option."""
        return " ".join(_SEPARATOR.sub("", text.lower()))

    def mark_answer(self, variant: VariantContext, reading: Reading) -> Verdict:
        assert isinstance(reading.value, tuple)
        options = list(assign_option_letters(variant.option_ids))
        selected = [option_id for option_id, letter in options if letter in reading.value]
        key = set(get_key_options(variant.scheme.key))
        if set(selected) == key:
            return Verdict("right", CORRECT_MESSAGE, reading=reading)
        credit = calculate_credit(set(selected), key, len(options))
        wrong_id = next((option_id for option_id in selected if option_id not in key), None)
        if wrong_id is None:
            return Verdict("wrong", "At least one right option is missing.", None, reading, credit)
        option = variant.problem.options[wrong_id]
        message = variant.render_text(option.feedback) or INCORRECT_MESSAGE
        return Verdict("wrong", message, option.mistake, reading, credit)

    def to_step_value(self, variant: VariantContext, reading: Reading) -> Value | None:
        """Return the selected ids, unless every option is selected, which takes no judgement."""
        assert isinstance(reading.value, tuple)
        ids = [id for id, letter in assign_option_letters(variant.option_ids) if letter in reading.value]
        return Vector(ids) if len(ids) < len(variant.option_ids) else None

    def render_feedback(self, variant: VariantContext, mistake: str) -> str:
        (wrong_id,) = set(get_key_options(variant.scheme.mistakes[mistake])).difference(
            get_key_options(variant.scheme.key)
        )
        return variant.render_text(variant.problem.options[wrong_id].feedback)

    def describe_partial_credit(self, variant: VariantContext) -> str:
        option_count = len(variant.problem.get_option_ids(variant.params))
        credits = (_calculate_credit_after_errors(count, option_count) for count in range(1, option_count))
        shares = "".join(f"{count}, {credit:.0%}; " for count, credit in enumerate(credits, 1) if credit)
        if not shares:
            return ""
        return f"Credit by the number of misjudged options: {shares}more, or all boxes or none ticked, 0%."

    def format_answer(self, variant: VariantContext, value: Key) -> str:
        format_option = super().format_answer
        texts = sorted(format_option(variant, option_id) for option_id in get_key_options(value))
        return (" " if all(text.endswith(".") for text in texts) else "; ").join(texts)

    def format_entry(self, variant: VariantContext, value: Key) -> str:
        ids = get_key_options(value)
        return ", ".join(letter for id, letter in assign_option_letters(variant.option_ids) if id in ids)


def _split_letters(text: str) -> set[str]:
    """Return the upper-case letters in `text`. Raise `Unreadable` if it has none, or anything else."""
    if not (letters := _SEPARATOR.sub("", text.lower())):
        raise Unreadable("Choose at least one of the options first.")
    if not re.fullmatch("[a-z]+", strip_entry(letters)):
        raise Unreadable("Give the letters of the options, as in A, C.")
    return set(letters.upper())


def _make_reading(letters: Set[str]) -> Reading:
    return Reading(tuple(sorted(letters)), (), ", ".join(sorted(letters)))
