"""Compiles the `[[data]]` tables of a problem file: attached data files, and data generated in `[draw]`."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from bayes_engine.attachments.data_files import DataFile, read_data_file
from bayes_engine.attachments.names import DATA_SUFFIXES, validate_file_name
from bayes_engine.errors import EvaluationError, ProblemError, SourceLocation
from bayes_engine.formulas.values import Scope, Vector
from bayes_engine.problem_format.attached_files import AttachmentLoader, report_attachment_errors
from bayes_engine.problem_format.data_columns import DataColumn, convert_columns, derive_column_names
from bayes_engine.problem_format.spec import DataSpec

# A generated data set is stored with every variant.
MAX_GENERATED_ROWS = 2_000
MAX_GENERATED_CELLS = 10_000


@dataclass(frozen=True)
class DataSet:
    """A compiled `[[data]]` table, which students download as `name` unless it `is_hidden`."""

    name: str
    is_hidden: bool
    location: SourceLocation
    # Of a generated data set: each column's heading, by the name of its parameter.
    generated_headings: Mapping[str, str] = field(default_factory=dict)
    # Of an attached one: its columns, the values of those that formulas may use, and why others are unusable.
    attached_columns: tuple[DataColumn, ...] = ()
    values: Mapping[str, Vector] = field(default_factory=dict)
    defects: Mapping[str, str] = field(default_factory=dict)

    def get_columns(self, scope: Scope) -> tuple[DataColumn, ...]:
        """Return the columns of the variant whose parameters are in `scope`."""
        return self.attached_columns or tuple(
            DataColumn.from_values(name, heading, scope[name])
            for name, heading in self.generated_headings.items()
        )

    def describe_units(self, names: Collection[str]) -> str:
        """Return advice on the first column among `names` that is text but has digits, or else ""."""
        for column in self.attached_columns:
            if column.name in names and not column.is_numeric and any(map(str.isdigit, column.cells[0])):
                return (
                    f"; the column {column.name} of {self.name} is text, such as “{column.cells[0][:40]}”: "
                    "to calculate with it, move any unit from its cells to its heading"
                )
        return ""

    def validate_generated_columns(self, scope: Scope) -> None:
        """Raise `EvaluationError` unless the generated columns in `scope` are lists of one allowed length."""
        location = self.location / "columns"
        for name in self.generated_headings:
            if type(scope[name]) is not Vector:
                raise EvaluationError(location, f"{name} must be a list, with one item for each row")
        lengths = sorted({len(scope[name]) for name in self.generated_headings})
        if len(lengths) > 1:
            raise EvaluationError(
                location, f"the columns have different lengths: {lengths[0]} and {lengths[-1]}"
            )
        max_length = min(MAX_GENERATED_ROWS, MAX_GENERATED_CELLS // max(len(self.generated_headings), 1))
        if lengths and not 1 <= lengths[0] <= max_length:
            raise EvaluationError(
                location, f"these columns may have 1 to {max_length:,} rows, not {lengths[0]:,}"
            )


def compile_data_sets(
    specs: Sequence[DataSpec],
    parameter_names: Collection[str],
    defined_names: Collection[str],
    loader: AttachmentLoader,
    location: SourceLocation,
) -> tuple[DataSet, ...]:
    """Return the data sets of `specs`. Raise `ProblemError` if one is invalid.

    A column that is named only by its heading is not visible to formulas if the name is in `defined_names`.
    """
    data_sets: list[DataSet] = []
    for index, spec in enumerate(specs):
        if spec.file:
            data_sets.append(_compile_attached(spec, spec.file, defined_names, loader, location / index))
        else:
            data_sets.append(_compile_generated(spec, parameter_names, location / index))
        *earlier_sets, data_set = data_sets
        with report_attachment_errors(data_set.name, location / index / "name"):
            validate_file_name(data_set.name, (".csv",))
        if any(other.name == data_set.name for other in earlier_sets):
            raise ProblemError(
                location / index, f"two data sets are called {data_set.name}; set another name"
            )
    return _hide_ambiguous_columns(data_sets)


def validate_same_attached_data(issued: Sequence[DataSet], corrected: Sequence[DataSet]) -> None:
    """Raise `ProblemError` if `corrected` offers attached data that students did not get with `issued`.

    A new key would then not follow from the numbers that they downloaded. Hidden files may change.
    """
    issued_cells = {
        column.cells for data_set in issued if not data_set.is_hidden for column in data_set.attached_columns
    }
    for data_set in corrected if issued_cells else ():
        if not data_set.is_hidden and any(
            column.cells not in issued_cells for column in data_set.attached_columns
        ):
            cause = f"differs from the {data_set.name} that students were given; restore it to regrade"
            raise ProblemError(data_set.location, cause)


def _hide_ambiguous_columns(data_sets: list[DataSet]) -> tuple[DataSet, ...]:
    """Return `data_sets` with a defect in place of each column whose name is in several of them."""
    counts = Counter(name for data_set in data_sets for name in (*data_set.values, *data_set.defects))
    defects = {
        name: f"several data files have a column {name}; name them apart with columns = {{ … }}"
        for name, count in counts.items()
        if count > 1
    }
    return tuple(
        replace(
            data_set,
            values={name: values for name, values in data_set.values.items() if name not in defects},
            defects={**data_set.defects, **defects},
        )
        for data_set in data_sets
    )


def _compile_generated(spec: DataSpec, parameter_names: Collection[str], location: SourceLocation) -> DataSet:
    if not spec.columns:
        raise ProblemError(location, "give an attached file, or the columns that [draw] generates")
    for name in spec.columns.keys() - set(parameter_names):
        raise ProblemError(
            location / "columns", f"{name} is not in [draw]; to read an attached file, set file"
        )
    for option in sorted(spec.model_fields_set & {"hidden", "drop_missing", "decimal"}):
        raise ProblemError(location / option, "applies only to an attached file")
    if len(set(spec.columns.values())) < len(spec.columns):
        raise ProblemError(location / "columns", "two columns have the same heading")
    return DataSet(spec.name or "data.csv", False, location, generated_headings=spec.columns)


def _compile_attached(
    spec: DataSpec,
    file_name: str,
    defined_names: Collection[str],
    loader: AttachmentLoader,
    location: SourceLocation,
) -> DataSet:
    data_file = loader.load_file(file_name, DATA_SUFFIXES, read_data_file, location / "file")
    headings = _select_headings(spec.columns, data_file, location / "columns")
    try:
        columns, values, defects = convert_columns(
            data_file, tuple(headings.items()), spec.decimal, spec.drop_missing
        )
    except ValueError as error:
        raise ProblemError(location, f"{file_name}: {error}") from None
    shadowed_names = () if spec.columns else defined_names
    return DataSet(
        spec.name or f"{PurePosixPath(file_name).stem}.csv",
        spec.hidden,
        location,
        attached_columns=columns,
        values={name: column for name, column in values.items() if name not in shadowed_names},
        defects={name: f"in {file_name}, {defect}" for name, defect in defects.items()},
    )


def _select_headings(
    requested: Mapping[str, str], data_file: DataFile, location: SourceLocation
) -> dict[str, str]:
    """Return each selected column's heading by its formula name. Without `requested`, select all."""
    all_headings = derive_column_names(data_file)
    selected: dict[str, str] = {}
    for name, reference in requested.items():
        selected[name] = reference if reference in data_file.columns else all_headings.get(reference, "")
        if not selected[name]:
            listing = ", ".join(f"“{heading}”" for heading in data_file.columns)
            raise ProblemError(location, f"there is no column “{reference}”; the file has {listing}")
    if len(set(selected.values())) < len(selected):
        raise ProblemError(location, "names one column twice")
    return selected or all_headings
