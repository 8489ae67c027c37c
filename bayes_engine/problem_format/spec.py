"""The schema of a problem file: its fields, with their types and limits."""

from collections.abc import Iterable
from typing import Annotated, Literal, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints

# In teaching order.
TOPICS: dict[str, str] = {
    "diagnostic-tests": "Diagnostic tests and odds",
    "conjugate-updates": "Conjugate updates and priors",
    "intervals": "Point estimates and intervals",
    "prediction": "Prediction",
    "decisions": "Decisions",
    "bayes-factors": "Bayes factors",
    "monte-carlo": "Monte Carlo and MCMC",
    "regression": "Regression",
    "hierarchical-models": "Hierarchical models",
    "model-checking": "Model checking and comparison",
}

LEVELS: dict[int, str] = {1: "Introductory", 2: "Standard", 3: "Challenging"}

MAX_FILE_BYTES = 64_000
MAX_PARTS = 20
MAX_RUBRIC_POINTS = 100
MAX_TOPIC_LENGTH = 60
# The kind of a problem that has `[[part]]` tables. A file cannot name it.
PARTS_KIND = "parts"

Name = Annotated[str, StringConstraints(pattern=r"^[a-zA-Z][a-zA-Z0-9_]*$", max_length=40)]
Slug = Annotated[str, StringConstraints(pattern=r"^[a-z0-9]+(-[a-z0-9]+)*$", min_length=2, max_length=60)]
Text = Annotated[str, StringConstraints(max_length=8000)]
# A plain number may stand wherever a formula can.
FormulaText = Annotated[
    str, BeforeValidator(lambda value: str(value) if type(value) in (int, float) else value)
]
Formulas = Annotated[dict[Name, FormulaText], Field(max_length=40)]
# For a keyword, such as "A4" or "Probability".
CASE_INSENSITIVE = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
Scalar = Annotated[float, Field(allow_inf_nan=False)] | str
ExampleKey = Scalar | Annotated[list[float] | list[str], Field(min_length=1)]


class TableSpec(BaseModel):
    """A TOML table, which rejects unknown keys and does not coerce types."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


class ColumnSpec(TableSpec):
    """An entry of a table answer's `columns`."""

    heading: Text = Field(min_length=1)
    step: Name | None = None
    given: FormulaText | None = None


class AnswerSpec(TableSpec):
    """The `answer` table."""

    kind: Annotated[str, CASE_INSENSITIVE]  # a key of ANSWER_TYPES, which `validate_structure` checks
    step: Name | None = None  # the step that is a part's key; by default the one with the part's name
    # The key itself, in a file that has no steps.
    key: FormulaText | list[FormulaText] | None = None
    figures: int | None = Field(None, ge=1, le=8)
    decimals: int | None = Field(None, ge=0, le=8)
    label: Text = ""
    exempt: list[FormulaText] = Field([], max_length=10)
    tolerance: FormulaText | None = None
    margin: FormulaText | None = None
    options: int | None = Field(None, ge=2, le=26)
    shuffle: bool = True
    rows: FormulaText | None = None
    row_heading: Text = ""
    columns: list[ColumnSpec] = Field([], max_length=8)
    variables: dict[str, Annotated[list[float], Field(min_length=2, max_length=2)]] = {}
    proportional: bool = False
    task: Annotated[Literal["proof", "sketch", "find-the-error", "written"], CASE_INSENSITIVE] = "written"


class StorySpec(TableSpec):
    """A story. Each key other than `name` and `draw` defines a word."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Text]

    name: Slug
    draw: Formulas = {}


class StepSpec(TableSpec):
    """A `[[step]]` table."""

    name: Name | None = None
    ask: Text = ""
    value: FormulaText | None = None
    show: Text = ""


class RouteSpec(TableSpec):
    """A `[[route]]` table: another valid calculation of the key."""

    name: Slug
    replace: Formulas = Field(min_length=1)
    part: Name | None = None
    when: FormulaText | None = None


class MistakeSpec(RouteSpec):
    """A `[[mistake]]` table."""

    feedback: Text = Field(min_length=1)


class OptionSpec(TableSpec):
    """An `[[option]]` table."""

    id: Slug
    text: Text = Field(min_length=1)
    feedback: Text = ""
    mistake: Slug | None = None
    when: FormulaText | None = None


class LayerSpec(TableSpec):
    """An entry of a figure's `layers`."""

    kind: Annotated[Literal["line", "area", "bars", "points", "vline", "hline", "span"], CASE_INSENSITIVE] = (
        "line"
    )
    x: FormulaText | None = None
    y: FormulaText | None = None
    range: FormulaText | None = None
    label: Text = ""
    panel: int = Field(1, ge=1, le=4)
    when: FormulaText | None = None


class GraphSpec(TableSpec):
    """A figure's `graph` table. Each field is a formula for a list."""

    labels: FormulaText
    x: FormulaText
    y: FormulaText
    sources: FormulaText
    targets: FormulaText
    unobserved: FormulaText | None = None


class FigureSpec(TableSpec):
    """A `[[figure]]` table."""

    place: Annotated[Literal["question", "solution"], CASE_INSENSITIVE] = "solution"
    alt: Text = Field(min_length=1)
    image: str | None = None
    x_label: Text = ""
    y_label: Text = ""
    y_ticks: bool = True
    titles: list[Text] = Field([], max_length=4)
    range: FormulaText | None = None
    y_range: FormulaText | None = None
    categories: FormulaText | None = None
    layers: list[LayerSpec] = Field([], max_length=16)
    tree: list[Text] | None = Field(None, min_length=7, max_length=7)
    highlight: list[Annotated[int, Field(ge=1, le=7)]] = Field([], max_length=7)
    panels: FormulaText | None = None
    graph: GraphSpec | None = None


class DataSpec(TableSpec):
    """A `[[data]]` table: the attached `file`, or without one the `columns` that `[draw]` generates."""

    file: str | None = None
    name: str | None = None
    # Each column's heading by its name in formulas. In a list, each name is its own heading.
    columns: Annotated[
        dict[Name, Annotated[str, StringConstraints(pattern=r"^[^\x00-\x1f]+$", max_length=500)]],
        BeforeValidator(lambda value: {str(name): name for name in value} if type(value) is list else value),
    ] = Field({}, max_length=50)
    hidden: bool = False
    drop_missing: bool = False
    decimal: Literal[".", ","] | None = None


class RubricSpec(TableSpec):
    """A `[[rubric]]` table."""

    points: float = Field(gt=0, le=MAX_RUBRIC_POINTS)
    text: Text = Field(min_length=1)


class PartSpec(TableSpec):
    """A `[[part]]` table."""

    name: Name
    question: Text = Field(min_length=1)
    answer: AnswerSpec
    points: float = Field(1, gt=0, le=50, multiple_of=0.01)
    option: list[OptionSpec] = Field([], max_length=40)
    rubric: list[RubricSpec] = Field([], max_length=20)


class ExampleSpec(TableSpec):
    """An `[[example]]` table: parameters, and the key that they must give."""

    given: dict[str, Scalar | list[Scalar]] = {}
    # For a problem with parts, the key of each part by its name.
    key: ExampleKey | Annotated[dict[str, ExampleKey], Field(min_length=1)]


class ProblemSpec(TableSpec):
    """The top level of a problem file."""

    title: str = Field(min_length=1, max_length=120)
    topic: Annotated[
        str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_TOPIC_LENGTH)
    ] = "Other"
    level: int = Field(1, ge=1, le=3)
    answer: AnswerSpec = AnswerSpec.model_validate({"kind": PARTS_KIND})
    question: Text = Field(min_length=1)
    part: list[PartSpec] = Field([], max_length=MAX_PARTS)
    closing: Text = ""
    require: list[FormulaText] = Field([], max_length=30)
    draw: Formulas = {}
    sampler: Formulas = {}
    words: dict[Name, Text] = Field({}, max_length=40)
    story: list[StorySpec] = Field([], max_length=20)
    step: list[StepSpec] = Field([], max_length=80)
    route: list[RouteSpec] = Field([], max_length=20)
    mistake: list[MistakeSpec] = Field([], max_length=60)
    option: list[OptionSpec] = Field([], max_length=40)
    figure: list[FigureSpec] = Field([], max_length=8)
    data: list[DataSpec] = Field([], max_length=6)
    rubric: list[RubricSpec] = Field([], max_length=20)
    example: list[ExampleSpec] = Field([], max_length=20)


def list_field_names(path: Iterable[str | int]) -> list[str]:
    """Return the fields of the table at `path`, such as `("part", 0, "answer")`."""
    table: type[TableSpec] = ProblemSpec
    for name in path:
        if isinstance(name, str) and name in table.model_fields:
            annotation = table.model_fields[name].annotation
            for candidate in (annotation, *get_args(annotation)):
                if isinstance(candidate, type) and issubclass(candidate, TableSpec):
                    table = candidate
    return list(table.model_fields)
