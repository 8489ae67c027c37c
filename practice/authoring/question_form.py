"""The form that writes a choice, select-all, numeric or written question with no TOML."""

import re
import textwrap
from collections.abc import Iterable, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

from django import forms
from django.utils.text import Truncator

from bayes_engine import Unreadable
from bayes_engine.answer_types import ANSWER_TYPES
from bayes_engine.documents import to_text
from bayes_engine.formulas.values import remove_float_error
from bayes_engine.problem_format.spec import MAX_RUBRIC_POINTS, MAX_TOPIC_LENGTH
from bayes_engine.problems.loading import CONTROL_CHARACTER
from practice.authoring.checks import SourceError
from practice.authoring.question_file import (
    OPTION_ROW_COUNT,
    RUBRIC_ROW_COUNT,
    TRUE_FALSE,
    WRITTEN,
    WRONG_ANSWER_ROW_COUNT,
    AnswerRow,
    FixedQuestion,
    RubricRow,
    format_question_file,
    parse_question_file,
)
from practice.authoring.services import normalize_source

NUMERIC = "numeric"
QUESTION_TYPES = {
    "choice": "One right option",
    TRUE_FALSE: "True or false",
    "multiple": "Select all that apply",
    NUMERIC: "A number",
    WRITTEN: "Written answer",
}
NUMERIC_KINDS = {
    "number": "Any number",
    "probability": "A probability",
    "percent": "A percentage",
    "integer": "A whole number",
}
VISIBLE_ROW_COUNT = 4
MAX_TEXT_LENGTH = 4000
MAX_DECIMALS = 8

_MAX_SUGGESTED_TITLE_LENGTH = 60
_DECIMAL = re.compile(r"-?(0|[1-9]\d*)(?:\.(\d+))?")
_FRACTION = re.compile(r"-?[1-9]\d{0,8}/[1-9]\d{0,8}")
_NEAR_MISTAKE = re.compile(r"the mistakes? wrong-answer-(\d) ")
_ROW_FIELD = re.compile(r"(?:option|mistake|rubric)\[(?P<position>\d+)\]\.(?P<name>\w+)")


class TextField(forms.CharField):
    """Optional text of `rows` lines, in which tabs and other control characters become spaces."""

    def __init__(self, label: str, rows: int = 1, **options: Any) -> None:
        widget = forms.Textarea({"rows": rows}) if rows > 1 else forms.TextInput({"autocomplete": "off"})
        options = {"required": False, "max_length": MAX_TEXT_LENGTH, **options}
        super().__init__(label=label, widget=widget, **options)

    def to_python(self, value: Any) -> str:
        return CONTROL_CHARACTER.sub(" ", normalize_source(super().to_python(value) or "")).strip()


class RowFields(NamedTuple):
    text: forms.BoundField
    feedback: forms.BoundField
    is_right: forms.BoundField | None = None


class RubricFields(NamedTuple):
    text: forms.BoundField
    points: forms.BoundField


class QuestionForm(forms.Form):
    """Edits a `FixedQuestion`. Only the fields of the selected type are validated and saved."""

    type = forms.ChoiceField(
        label="Type of question", choices=QUESTION_TYPES, initial="choice", widget=forms.RadioSelect
    )
    question = TextField(
        "Question",
        rows=4,
        required=True,
        help_text=r"Markdown, with maths between dollar signs: $\theta$. Write \$ for a price.",
    )
    shuffle = forms.BooleanField(label="Shuffle the options for each student", initial=True, required=False)
    truth = forms.ChoiceField(
        label="The statement is",
        choices={"true": "True", "false": "False"},
        widget=forms.RadioSelect,
        required=False,
    )
    feedback = TextField("Feedback on the wrong answer (optional)")
    key = TextField("Right answer", max_length=100, help_text="Such as 0.375, 3/8 or 12.")
    kind = forms.ChoiceField(label="It is", choices=NUMERIC_KINDS, required=False)
    decimals = forms.IntegerField(
        label="Decimal places to ask for (optional)",
        min_value=0,
        max_value=MAX_DECIMALS,
        required=False,
        help_text="By default, as many as you typed, and at least 2 for an answer like 0.5 or 12.",
    )
    tolerance = forms.FloatField(
        label="Also accept within ± (optional)",
        min_value=0,
        required=False,
        help_text="Whatever rounds to the right answer is always accepted.",
    )
    explanation = TextField(
        "Explanation (optional)",
        rows=3,
        help_text="Students see it as the solution. For a written answer, give a model answer.",
    )
    title = TextField("Title (optional)", max_length=120, help_text="By default, the question’s first words.")
    topic = TextField(
        "Topic (optional)", max_length=MAX_TOPIC_LENGTH, help_text="Choose one, or type your own."
    )
    # The number of the revision that is being edited.
    base = forms.IntegerField(min_value=0, required=False, widget=forms.HiddenInput)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["topic"].widget.attrs["list"] = "topics"
        for number in range(1, OPTION_ROW_COUNT + 1):
            self.fields[f"option_{number}"] = TextField(f"Option {number}")
            self.fields[f"option_{number}_feedback"] = TextField(f"Feedback on option {number} (optional)")
            self.fields[f"option_{number}_is_right"] = forms.BooleanField(
                label=f"Option {number} is right", required=False
            )
        for number in range(1, WRONG_ANSWER_ROW_COUNT + 1):
            self.fields[f"wrong_{number}"] = TextField(f"Wrong answer {number}", max_length=100)
            self.fields[f"wrong_{number}_feedback"] = TextField(f"Feedback on wrong answer {number}")
        for number in range(1, RUBRIC_ROW_COUNT + 1):
            self.fields[f"rubric_{number}"] = TextField(f"Rubric item {number}")
            self.fields[f"rubric_{number}_points"] = forms.DecimalField(
                label=f"Points for item {number}",
                min_value=Decimal("0.01"),
                max_value=MAX_RUBRIC_POINTS,
                decimal_places=2,
                required=False,
            )

    def get_posted_values(self) -> dict[str, str]:
        """Return the text posted for each field, unvalidated and truncated to `MAX_TEXT_LENGTH`."""
        return {name: self.data[name][:MAX_TEXT_LENGTH] for name in self.fields if self.data.get(name)}

    @property
    def option_rows(self) -> list[RowFields]:
        names = (f"option_{number}" for number in range(1, OPTION_ROW_COUNT + 1))
        return [RowFields(self[name], self[f"{name}_feedback"], self[f"{name}_is_right"]) for name in names]

    @property
    def visible_option_rows(self) -> list[RowFields]:
        return _list_visible_rows(self.option_rows)

    @property
    def extra_option_rows(self) -> list[RowFields]:
        return self.option_rows[len(self.visible_option_rows) :]

    @property
    def rubric_rows(self) -> list[RubricFields]:
        names = (f"rubric_{number}" for number in range(1, RUBRIC_ROW_COUNT + 1))
        return [RubricFields(self[name], self[f"{name}_points"]) for name in names]

    @property
    def visible_rubric_rows(self) -> list[RubricFields]:
        return _list_visible_rows(self.rubric_rows)

    @property
    def extra_rubric_rows(self) -> list[RubricFields]:
        return self.rubric_rows[len(self.visible_rubric_rows) :]

    @property
    def wrong_answer_rows(self) -> list[RowFields]:
        names = (f"wrong_{number}" for number in range(1, WRONG_ANSWER_ROW_COUNT + 1))
        return [RowFields(self[name], self[f"{name}_feedback"]) for name in names]

    @property
    def has_wrong_answers(self) -> bool:
        return any(row.text.value() or row.feedback.value() for row in self.wrong_answer_rows)

    def clean(self) -> dict[str, Any]:
        """Set `fixed_question`, which is complete only if the form is valid."""
        super().clean()
        data, question_type = self.cleaned_data, self.cleaned_data.get("type", "")
        values: dict[str, Any] = {"kind": question_type}
        if question_type == NUMERIC:
            values = self._clean_numeric_fields()
        elif question_type == TRUE_FALSE:
            values |= {"key": data.get("truth", ""), "feedback": data.get("feedback", "")}
            if not values["key"]:
                self.add_error("truth", "Say whether the statement is true or false.")
        elif question_type == WRITTEN:
            values["rubric"] = self._clean_rubric()
        elif question_type:
            values |= {"rows": self._clean_options(question_type), "shuffle": data["shuffle"]}
        self.fixed_question = FixedQuestion(
            title=data.get("title") or suggest_title(data.get("question", "")),
            topic=data.get("topic", ""),
            question=data.get("question", ""),
            explanation=data.get("explanation", ""),
            **values,
        )
        return data

    def _clean_options(self, question_type: str) -> dict[int, AnswerRow]:
        rows: dict[int, AnswerRow] = {}
        for number, fields in enumerate(self.option_rows, 1):
            text, feedback, is_right = (self.cleaned_data.get(field.name, "") for field in fields if field)
            if text and any(row.text == text for row in rows.values()):
                self.add_error(fields.text.name, "Another option has the same text.")
            elif text:
                rows[number] = AnswerRow(text, feedback, is_right)
            elif (feedback or is_right) and not fields.text.errors:
                self.add_error(fields.text.name, "Write this option, or clear its tick and feedback.")
        right_count = sum(row.is_right for row in rows.values())
        if len(rows) < 2:
            self.add_error(None, "Write at least two options.")
        elif not right_count:
            self.add_error(None, "Tick the right option.")
        elif question_type == "choice" and right_count > 1:
            self.add_error(None, "Tick only one option, or make it a “Select all that apply” question.")
        return rows

    def _clean_rubric(self) -> dict[int, RubricRow]:
        rows, is_empty = {}, True
        for number, fields in enumerate(self.rubric_rows, 1):
            text, points = (self.cleaned_data.get(field.name) for field in fields)
            if text and points:
                rows[number] = RubricRow(text, float(points))
            elif text and not fields.points.errors:
                self.add_error(fields.points.name, "Give this item's points.")
            elif points and not fields.text.errors:
                self.add_error(fields.text.name, "Say what earns these points, or clear them.")
            is_empty &= not (text or points)
        if is_empty:
            self.add_error("rubric_1", "Write at least one rubric item.")
        return rows

    def _clean_numeric_fields(self) -> dict[str, Any]:
        data = self.cleaned_data
        kind, decimals = data.get("kind") or "number", data.get("decimals")
        if kind == "number" and data.get("key", "").endswith("%"):
            kind = "percent"
        key, rows = self._clean_number("key", kind), {}
        for number, fields in enumerate(self.wrong_answer_rows, 1):
            feedback = data.get(fields.feedback.name, "")
            if feedback or data.get(fields.text.name):
                rows[number] = AnswerRow(self._clean_number(fields.text.name, kind), feedback)
                if not (feedback or fields.feedback.errors):
                    self.add_error(fields.feedback.name, "Write the feedback, or clear this wrong answer.")
        return {
            "kind": kind,
            "key": key,
            "rows": rows,
            "decimals": choose_decimals(key) if decimals is None else decimals,
            "tolerance": data.get("tolerance") or 0.0,
        }

    def _clean_number(self, name: str, kind: str) -> str:
        """Return the field `name` as a formula, parsed as a student's answer of `kind` would be."""
        if name in self.errors:
            return ""
        text = self.cleaned_data[name]
        try:
            if not text:
                raise Unreadable("Type a number.")
            number = ANSWER_TYPES[kind].parse_text(text).exact[0]
        except Unreadable as error:
            self.add_error(name, str(error))
            return ""
        # Keep the typed form if it is a formula of the same value, because its digits set the precision.
        plain_text = text.removesuffix("%").strip()
        is_numeral = _DECIMAL.fullmatch(plain_text) or _FRACTION.fullmatch(plain_text)
        if is_numeral and Fraction(plain_text) == number:
            return str(plain_text)
        return f"{remove_float_error(float(number)):.12g}"

    def add_source_errors(self, errors: Iterable[SourceError]) -> None:
        """Attach each of `errors`, which are about the written file, to the field that it came from."""
        for error in errors:
            if match := _NEAR_MISTAKE.search(error.cause):
                self.add_error(
                    f"wrong_{match[1]}", "This is too near the right answer, or another wrong one."
                )
                continue
            name = self._find_field_name(error.field)
            self.add_error(name, describe_source_error(error, is_attached=name is not None))

    def _find_field_name(self, file_field: str) -> str | None:
        question = self.fixed_question
        is_numeric = question.kind in NUMERIC_KINDS
        if match := _ROW_FIELD.match(file_field):
            if question.kind == TRUE_FALSE:
                return "feedback"
            if question.rubric:
                return f"rubric_{list(question.rubric)[int(match['position']) - 1]}"
            number = list(question.rows)[int(match["position"]) - 1]
            return (
                f"{'wrong' if is_numeric else 'option'}_{number}{'_feedback' * (match['name'] == 'feedback')}"
            )
        names: Mapping[str, str] = {"closing": "explanation", **({"answer.key": "key"} if is_numeric else {})}
        return file_field if file_field in ("title", "topic", "question") else names.get(file_field)


def _list_visible_rows[Row: RowFields | RubricFields](rows: list[Row]) -> list[Row]:
    """Return the first rows, and every row up to the last that has a value. The page collapses the others."""
    used_numbers = [
        number for number, row in enumerate(rows, 1) if any(field and field.value() for field in row)
    ]
    return rows[: max([VISIBLE_ROW_COUNT, *used_numbers])]


def read_form_values(source: str) -> dict[str, Any] | None:
    """Return the field values that write the problem file `source`, or None if no values do."""
    question = parse_question_file(source)
    if question is None or question.kind not in (*NUMERIC_KINDS, *QUESTION_TYPES):
        return None
    is_numeric = question.kind in NUMERIC_KINDS
    names = ("title", "topic", "question", "explanation", "feedback")
    values: dict[str, Any] = {name: getattr(question, name) for name in names} | {"type": question.kind}
    # A suggested title is left blank, so that it follows later edits of the question.
    if question.title == suggest_title(question.question):
        values["title"] = ""
    if is_numeric:
        values |= {"type": NUMERIC, "kind": question.kind, "key": question.key}
        values["tolerance"] = question.tolerance or None
        if question.decimals != choose_decimals(question.key):
            values["decimals"] = question.decimals
    elif question.kind == TRUE_FALSE:
        values["truth"] = question.key
    else:
        values["shuffle"] = question.shuffle
    for number, row in question.rows.items():
        name = f"{'wrong' if is_numeric else 'option'}_{number}"
        values |= {name: row.text, f"{name}_feedback": row.feedback, f"{name}_is_right": row.is_right}
    for number, item in question.rubric.items():
        values |= {f"rubric_{number}": item.text, f"rubric_{number}_points": f"{item.points:g}"}
    form, expected_source = QuestionForm(values), format_question_file(question)
    is_lossless = form.is_valid() and format_question_file(form.fixed_question) == expected_source
    return values if is_lossless else None


def describe_source_error(error: SourceError, is_attached: bool) -> str:
    """Return the cause of `error` as a sentence. `is_attached` says that it is shown beside its field."""
    cause = error.cause.rstrip(".")
    if cause[:1].isupper():
        return f"{cause}."
    return f"This {cause}." if is_attached and cause[:1].isalpha() else f"This cannot be used: {cause}."


def choose_decimals(key: str) -> int | None:
    """Return the decimal places to ask for by default, or None to ask for significant figures.

    A decimal of two to five significant figures may have been rounded, so it sets the precision itself. A
    shorter one is taken to be exact, and gets enough places to tell it from its neighbours.
    """
    match = _DECIMAL.fullmatch(key)
    if not match:
        return None
    fraction_digits = match[2] or ""
    figure_count = len((match[1] + fraction_digits).lstrip("0"))
    if not fraction_digits or figure_count < 2:
        return min(max(len(fraction_digits) + 1, 2), MAX_DECIMALS)
    return len(fraction_digits) if figure_count <= 5 and len(fraction_digits) <= MAX_DECIMALS else None


def suggest_title(question: str) -> str:
    """Return the first words of the Markdown `question` as plain text."""
    text = " ".join(to_text(question).split())
    # Cutting within a word would change a number: "0.95" would become "0…".
    title = textwrap.shorten(text, _MAX_SUGGESTED_TITLE_LENGTH, placeholder="…", break_on_hyphens=False)
    return (Truncator(text).chars(_MAX_SUGGESTED_TITLE_LENGTH) if title == "…" else title) or "Question"
