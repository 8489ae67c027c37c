"""The interface of an answer type."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from random import Random
from typing import Any, ClassVar, Protocol

from bayes_engine.answer_types.fields import AnswerField, AnswerGrid, NumberField, PaperField
from bayes_engine.answers import Reading
from bayes_engine.errors import ProblemError, SourceLocation
from bayes_engine.formulas.formula import Formula, Template
from bayes_engine.formulas.values import Scope, Value, Vector
from bayes_engine.marking_scheme import MISTAKE_TOLERANCE_UNITS, Key, MarkingScheme, Verdict, get_key_numbers
from bayes_engine.plots import Plot
from bayes_engine.precision import Precision
from bayes_engine.problem_format.definition import ProblemDefinition
from bayes_engine.problem_format.spec import AnswerSpec, ProblemSpec

CORRECT_MESSAGE = "Correct."
INCORRECT_MESSAGE = "That is not right."
# The one rejection reason that a problem with little variety may waive, so answer types test it last.
TRIVIAL_GUESS_REASON = "a trivial guess is too near the key"


class VariantContext(Protocol):
    """What an answer type may use of a `Variant`."""

    @property
    def problem(self) -> ProblemDefinition: ...

    @property
    def params(self) -> Mapping[str, Any]: ...

    @property
    def scheme(self) -> MarkingScheme: ...

    @property
    def scope(self) -> Scope: ...

    @property
    def option_ids(self) -> tuple[str, ...]: ...

    def render_text(self, template: Template) -> str: ...

    def render_items(self, formula: Formula) -> tuple[str, ...]: ...


@dataclass(frozen=True)
class Preview:
    """How an entry is read: as plain `text`, and optionally as `latex` that replaces it and as a `plot`."""

    text: str
    latex: str = ""
    plot: Plot | None = None


class LmsInput(Enum):
    """The inputs that the Moodle and Canvas exports can write."""

    NUMBER = auto()
    NUMBER_PAIR = auto()
    SINGLE_CHOICE = auto()
    # Any number of options. The key is the ids of the right ones.
    MULTIPLE_CHOICE = auto()
    # The result of `list_fields`, arranged by `build_grid` if that returns a grid.
    FIELDS = auto()
    # Text and files, which a person marks.
    ESSAY = auto()


class AnswerType(ABC):
    """Everything that depends on a problem's `answer.kind`. Instances are stateless.

    Other code calls these methods or reads these attributes, and never compares the kind with a name.
    """

    # The value of `answer.kind` in a problem file. It is also stored in each marking scheme.
    kind: ClassVar[str]

    # The student calculates the answer from the question's numbers, and types it.
    is_numeric: ClassVar[bool] = False
    # The student selects from the problem's `[[option]]` tables.
    has_options: ClassVar[bool] = False
    # The student fills in the table that `answer.rows` and `answer.columns` describe.
    has_columns: ClassVar[bool] = False
    # The student writes a formula in `answer.variables`.
    has_variables: ClassVar[bool] = False
    # The feedback could let a student deduce the key, so graded work withholds it while attempts remain.
    feedback_reveals_key: ClassVar[bool] = False
    # There is no key: a person marks the answer against the problem's `[[rubric]]` tables.
    is_manually_graded: ClassVar[bool] = False
    # The work cannot be handed in on paper instead, so a student who hands in nothing online earns zero.
    expects_online_work: ClassVar[bool] = False
    # The largest fraction of draws for which one fixed answer or guessing strategy may be right.
    max_guess_success_rate: ClassVar[float] = 0.05

    # The sentence after the question that says how to answer. `{precision}` is substituted.
    instruction: ClassVar[str] = ""
    # Whether the instruction is followed by advice on the precision of intermediate values.
    has_working_advice: ClassVar[bool] = False
    # The answer is a rounded number, as opposed to a count.
    is_rounded: ClassVar[bool] = True
    # The stem of the input's template in `templates/practice/answer_inputs/`, or None for no input.
    web_input: ClassVar[str | None] = None
    web_placeholder: ClassVar[str] = ""
    # The printed answer line. A string is printed as it is, and a number is a blank box of that width in ems.
    paper_input: ClassVar[tuple[str | float, ...]] = ()
    # Replaces `instruction` above the cells of a scannable paper, if it is set. `{precision}` is substituted.
    cell_instruction: ClassVar[str] = ""
    needs_working_space: ClassVar[bool] = True
    # None excludes the problem from LMS exports.
    lms_input: ClassVar[LmsInput | None] = None
    # Replaces `instruction` in an LMS. `{precision}` and `{ends}` are substituted.
    lms_instruction: ClassVar[str] = ""
    # Tells the instructor why an export changed or excluded the problem.
    lms_note: ClassVar[str] = ""

    # Loading a problem file

    def validate_spec(self, spec: ProblemSpec, root: SourceLocation) -> None:
        """Raise `ProblemError` if `spec` lacks a table that this type needs, or has one that it rejects."""
        if self.has_options and len(spec.option) < 2:
            raise ProblemError(root / "option", "a choice needs at least two options")
        if spec.option and not self.has_options:
            raise ProblemError(root / "option", "only a choice has options")
        for field in ("rows", "row_heading", "columns"):
            if getattr(spec.answer, field) and not self.has_columns:
                raise ProblemError(root / "answer" / field, "only a table has this field")
        for field in ("variables", "proportional"):
            if getattr(spec.answer, field) and not self.has_variables:
                raise ProblemError(root / "answer" / field, "only an expression has this field")
        if self.is_manually_graded and not spec.rubric:
            raise ProblemError(root / "rubric", f"is missing; a {self.kind} answer needs a rubric")
        if spec.rubric and not self.is_manually_graded:
            raise ProblemError(root / "rubric", "only a written or paper answer has a rubric")
        if spec.mistake and not self.is_numeric:
            remedy = "add a rubric item" if self.is_manually_graded else "give each option feedback"
            cause = f"only a typed answer has mistakes; {remedy} instead"
            raise ProblemError(root / "mistake", cause)
        if spec.route and not self.is_numeric:
            raise ProblemError(root / "route", "only a typed answer has routes")

    def get_precision(self, answer: AnswerSpec) -> Precision:
        """Return the precision that `answer` asks for. The default is 3 significant figures."""
        if answer.decimals is None:
            return Precision(answer.figures or 3)
        return Precision(answer.decimals, in_decimals=True)

    # Drawing a variant. `scope` holds its parameters and every step.

    @abstractmethod
    def to_key(self, problem: ProblemDefinition, value: Value) -> Key:
        """Convert the last step's `value` to a key. Raise `ValueError` if a student could not enter it."""

    def get_key(self, problem: ProblemDefinition, scope: Scope) -> Key:
        """Return the key in `scope`. Raise `EvaluationError` if the last step is not a valid key."""
        formula = problem.step_sequence.formulas[-1][1]
        key: Key = formula.convert_value(problem.extract_result(scope), partial(self.to_key, problem))
        return key

    def draw_options(self, problem: ProblemDefinition, scope: Scope, rng: Random) -> Vector:
        """Return the ids of the options that the variant shows, in order."""
        return Vector()

    @abstractmethod
    def build_scheme(self, problem: ProblemDefinition, scope: Scope) -> MarkingScheme:
        """Return the variant's marking scheme. Raise `EvaluationError` if a formula fails."""

    def find_rejection_reason(
        self, problem: ProblemDefinition, scope: Scope, scheme: MarkingScheme
    ) -> str | None:
        """Return why this draw could not be marked fairly, or None if it can."""
        return None

    # Marking an answer

    @abstractmethod
    def parse_text(self, text: str) -> Reading:
        """Parse `text` with no variant, as the input's live preview does. Raise `Unreadable` if invalid."""

    def parse_answer(self, variant: VariantContext, text: str) -> Reading:
        """Parse `text` as an answer to `variant`, without using its key. Raise `Unreadable` if invalid."""
        return self.parse_text(text)

    def get_preview_settings(self, answer: AnswerSpec) -> str:
        """Return what `build_preview` needs of `answer`. Students can read and alter it."""
        return ""

    def build_preview(self, text: str, settings: str = "") -> Preview:
        """Return how `text` is read, with no variant. Raise `Unreadable` if it is invalid."""
        return Preview(self.parse_text(text).text)

    def sanitize_entry(self, text: str) -> str:
        """Return a student's `text`, or "" if it uses a form that only authors and exports may use."""
        return text

    def recover_entry(self, variant: VariantContext, text: str, last_readable: str) -> str | None:
        """Return what can be marked of the unreadable draft `text`, or None to keep `last_readable`."""
        return None

    @abstractmethod
    def mark_answer(self, variant: VariantContext, reading: Reading) -> Verdict:
        """Return the verdict on `reading`, a result of `parse_answer`."""

    def is_close(self, variant: VariantContext, reading: Reading, value: Key) -> bool:
        """Return whether `reading` is `value`, which need not be the key, up to rounding."""
        if not reading.exact:
            return reading.value == value
        return all(
            abs(float(number) - expected)
            <= self.calculate_tolerance(variant.scheme.precision, MISTAKE_TOLERANCE_UNITS, expected)
            for number, expected in zip(reading.exact, get_key_numbers(value), strict=True)
        )

    def to_step_value(self, variant: VariantContext, reading: Reading) -> Value | None:
        """Return the value that `reading` gives the key's step, or None if it is never carried forward."""
        return None

    def to_column_values(self, variant: VariantContext, reading: Reading) -> Scope:
        """Return the value that `reading` gives the step of each column, if the answer is a table."""
        return {}

    def render_feedback(self, variant: VariantContext, mistake: str) -> str:
        """Return the Markdown feedback for `mistake`, a name in the variant's marking scheme."""
        return INCORRECT_MESSAGE

    def extract_mistake_feedback(self, message: str) -> str:
        """Return the named mistake's feedback in a verdict's `message`, without the student's own answer."""
        return message

    def calculate_tolerance(self, precision: Precision, units: float, number: float) -> float:
        """Return `units` times the unit of `precision` at `number`, with a floating-point margin."""
        return units * (1 + 1e-9) * precision.calculate_unit(number)

    def limit_attempts(self, option_count: int, attempt_count: int) -> int:
        """Return how many of `attempt_count` attempts a variant with `option_count` options allows."""
        return attempt_count

    # Formatting. `value` is the key or a mistake's value.

    def build_instruction(self, variant: VariantContext) -> str:
        """Return the instruction for the site and for paper. By default it depends only on the precision."""
        return self.instruction.format(precision=variant.scheme.precision)

    def list_fields(self, variant: VariantContext) -> tuple[AnswerField, ...]:
        """Return the answer as an LMS asks for it. The default is a box for each number of the key."""
        scheme = variant.scheme
        mistakes = {name: get_key_numbers(value) for name, value in scheme.mistakes.items()}
        pairs = zip(get_key_numbers(scheme.key), scheme.accepted_ranges, strict=True)
        return tuple(
            NumberField(key, accepted_range, {name: numbers[index] for name, numbers in mistakes.items()})
            for index, (key, accepted_range) in enumerate(pairs)
        )

    def build_grid(self, variant: VariantContext) -> AnswerGrid | None:
        """Return the table that holds the answer's fields on paper and in an LMS, or None if it has none."""
        return None

    def list_paper_fields(self, variant: VariantContext) -> tuple[PaperField, ...]:
        """Return the cells of the answer on a scanned paper, or nothing if only a person can read it."""
        return ()

    def join_paper_fields(self, variant: VariantContext, texts: Sequence[str]) -> str:
        """Return the entry that a student would type, given the text of each of `list_paper_fields`."""
        return texts[0]

    def format_lms_instruction(self, precision: Precision, ends: str) -> str:
        """Return the instruction for an LMS. `ends` says which ends of an interval the question asks for."""
        return self.lms_instruction.format(precision=precision, ends=ends)

    @abstractmethod
    def format_answer(self, variant: VariantContext, value: Key) -> str:
        """Return `value` as a solution shows it."""

    def format_entry(self, variant: VariantContext, value: Key) -> str:
        """Return the text that a student enters to answer `value`, or "" if that is not possible."""
        return self.format_answer(variant, value)

    def describe_partial_credit(self, variant: VariantContext) -> str:
        """Tell a person who marks on paper how a wrong answer earns credit, or return "" if it earns none."""
        return ""

    def describe_accepted_answers(self, variant: VariantContext, full_precision: bool) -> str:
        """Describe for staff what is marked right, or return "" if only the key is."""
        return ""
