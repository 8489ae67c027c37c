"""Converts between the values of the question form and the text of an ordinary problem file."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import tomli_w

from bayes_engine.answer_types import ANSWER_TYPES
from bayes_engine.answer_types.written import WrittenAnswer
from bayes_engine.errors import SourceLocation
from bayes_engine.problem_format.literal_keys import KEY_STEP
from bayes_engine.problems.loading import parse_toml

TRUE_FALSE = "true-false"
WRITTEN = WrittenAnswer.kind
OPTION_ROW_COUNT = 8
RUBRIC_ROW_COUNT = 9
WRONG_ANSWER_ROW_COUNT = 3

_OPTION_PREFIX = "option-"
_MISTAKE_PREFIX = "wrong-answer-"
_TRUTH_VALUES = ("true", "false")
# `<<` would open a placeholder, so each of its characters is inserted by one.
_LESS_THAN_RUN = re.compile("<{2,}")
_ESCAPED_LESS_THAN = '<<"<">>'


@dataclass(frozen=True)
class AnswerRow:
    """An option, or a wrong numeric answer whose `text` is a formula."""

    text: str
    feedback: str = ""
    is_right: bool = False


@dataclass(frozen=True)
class RubricRow:
    text: str
    points: float


@dataclass(frozen=True)
class FixedQuestion:
    """A question that the form can write. `kind` is an answer type's, or `TRUE_FALSE`.

    `rows` is keyed by the 1-based row number in the form. That number is in the option's id, so a regrade
    after an edit matches each stored answer with the same row.
    """

    title: str
    topic: str
    kind: str
    question: str
    explanation: str = ""
    # A formula for a numeric question, and "true" or "false" for `TRUE_FALSE`.
    key: str = ""
    rows: Mapping[int, AnswerRow] = field(default_factory=dict)
    # The feedback on the wrong option of `TRUE_FALSE`.
    feedback: str = ""
    shuffle: bool = True
    # Without `decimals`, the question asks for the default significant figures.
    decimals: int | None = None
    tolerance: float = 0.0
    # For a written answer, by the 1-based row number in the form.
    rubric: Mapping[int, RubricRow] = field(default_factory=dict)


def format_question_file(question: FixedQuestion) -> str:
    """Return the problem file of `question`."""
    return tomli_w.dumps(_build_tables(question), multiline_strings=True)


def parse_question_file(source: str) -> FixedQuestion | None:
    """Return the question in the problem file `source`, or None if the form would lose any of its content."""
    try:
        tables = parse_toml(source, SourceLocation("question"))
        question = _extract_question(tables)
        rewritten = format_question_file(question)
    except ValueError, LookupError, TypeError, AttributeError:
        return None
    has_comments = source.count("#") > rewritten.count("#")
    return question if tomllib.loads(rewritten) == tables and not has_comments else None


def _escape_text(text: str) -> str:
    return _LESS_THAN_RUN.sub(lambda match: _ESCAPED_LESS_THAN * len(match[0]), text)


def _unescape_text(text: str) -> str:
    return text.replace(_ESCAPED_LESS_THAN, "<")


def _drop_empty_values(table: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in table.items() if value not in ("", None, [])}


def _build_tables(question: FixedQuestion) -> dict[str, Any]:
    is_numeric = question.kind != TRUE_FALSE and ANSWER_TYPES[question.kind].is_numeric
    texts = {"question": _escape_text(question.question), "closing": _escape_text(question.explanation)}
    if question.rubric:
        tables = _build_written_tables(question)
    else:
        tables = _build_numeric_tables(question) if is_numeric else _build_option_tables(question)
    return _drop_empty_values({"title": question.title, "topic": question.topic, **texts, **tables})


def _build_written_tables(question: FixedQuestion) -> dict[str, Any]:
    rubric = [{"points": row.points, "text": _escape_text(row.text)} for row in question.rubric.values()]
    return {"answer": {"kind": question.kind}, "rubric": rubric}


def _build_numeric_tables(question: FixedQuestion) -> dict[str, Any]:
    answer: dict[str, Any] = {"kind": question.kind, "key": question.key}
    if question.kind != "integer" or question.tolerance:
        # Even a tolerance of 0 is written: it accepts what rounds to the key, and no neighbouring digit.
        answer |= _drop_empty_values({"decimals": question.decimals, "tolerance": question.tolerance})
    mistakes = [
        {
            "name": f"{_MISTAKE_PREFIX}{number}",
            "replace": {KEY_STEP: row.text},
            "feedback": _escape_text(row.feedback),
        }
        for number, row in question.rows.items()
    ]
    return {"answer": answer, "mistake": mistakes}


def _build_option_tables(question: FixedQuestion) -> dict[str, Any]:
    if question.kind == TRUE_FALSE:
        kind, shuffle = "choice", False
        rows = {
            value: AnswerRow(
                value.capitalize(), question.feedback * (value != question.key), value == question.key
            )
            for value in _TRUTH_VALUES
        }
    else:
        kind, shuffle = question.kind, question.shuffle
        rows = {f"{_OPTION_PREFIX}{number}": row for number, row in question.rows.items()}
    options = [
        _drop_empty_values({"id": id, "text": _escape_text(row.text), "feedback": _escape_text(row.feedback)})
        for id, row in rows.items()
    ]
    right_ids = [id for id, row in rows.items() if row.is_right]
    key = right_ids[0] if kind == "choice" else right_ids
    return {"answer": {"kind": kind, "key": key, "shuffle": shuffle}, "option": options}


def _extract_question(tables: Mapping[str, Any]) -> FixedQuestion:
    """Return the question that `tables` would hold if the form had written them. The caller verifies that."""
    answer, options = tables["answer"], tables.get("option", [])
    kind, key, feedback, rows = answer["kind"], answer.get("key", ""), "", {}
    if tuple(option["id"] for option in options) == _TRUTH_VALUES:
        kind = TRUE_FALSE
        feedback = "".join(option.get("feedback", "") for option in options)
    elif options:
        for option in options:
            rows[_parse_row_number(option["id"], _OPTION_PREFIX, OPTION_ROW_COUNT)] = AnswerRow(
                _unescape_text(option["text"]),
                _unescape_text(option.get("feedback", "")),
                option["id"] in key,
            )
        key = ""
    for mistake in tables.get("mistake", []):
        rows[_parse_row_number(mistake["name"], _MISTAKE_PREFIX, WRONG_ANSWER_ROW_COUNT)] = AnswerRow(
            mistake["replace"][KEY_STEP].strip(), _unescape_text(mistake["feedback"])
        )
    return FixedQuestion(
        title=tables["title"].strip(),
        topic=tables.get("topic", "").strip(),
        kind=kind,
        question=_unescape_text(tables["question"]),
        explanation=_unescape_text(tables.get("closing", "")),
        key=key.strip(),
        rows=dict(sorted(rows.items())),
        feedback=_unescape_text(feedback),
        shuffle=bool(answer.get("shuffle", True)),
        decimals=int(answer["decimals"]) if "decimals" in answer else None,
        tolerance=float(answer.get("tolerance", 0)),
        rubric={
            number: RubricRow(_unescape_text(item["text"]), float(item["points"]))
            for number, item in enumerate(tables.get("rubric", []), 1)
        },
    )


def _parse_row_number(name: str, prefix: str, row_count: int) -> int:
    number = int(name.removeprefix(prefix))
    if not 1 <= number <= row_count:
        raise ValueError(f"{name} is not one of the form's {row_count} rows")
    return number
