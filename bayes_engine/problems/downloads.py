"""The CSV files that a student downloads with a variant, and the lines that read them in R and in Python."""

import json
import keyword
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from bayes_engine.formulas.functions.chains import DRAW_DECIMALS
from bayes_engine.formulas.values import remove_float_error
from bayes_engine.problem_format.data_columns import MISSING_CELL, DataColumn
from bayes_engine.problems.sampler_data import get_chains, get_posterior
from bayes_engine.problems.variant import Variant
from bayes_engine.samplers import Chains
from bayes_engine.samplers.chains import format_chains_csv
from bayes_engine.tables.writers import escape_formula, write_verbatim_csv

_MAX_STARTER_COLUMNS = 10
# Names that cannot be assigned in R, or that the starter lines use themselves.
_RESERVED_NAMES = frozenset(
    {"d", "np", "pd", "function", "next", "repeat", "TRUE", "FALSE", "NULL", "NA", "Inf"}
)
# NumPy and R both keep such a heading unchanged.
_PLAIN_HEADING = re.compile(r"(?!file$|print$)[a-zA-Z][a-zA-Z0-9_]*")


@dataclass(frozen=True)
class Download:
    """The file `name`, with starter lines `r` and `python`. `to_csv` returns its text.

    Only a `[[data]]` table's download has `columns`, from which pages and papers show its rows.
    """

    name: str
    r: str
    python: str
    to_csv: Callable[[], str]
    columns: tuple[DataColumn, ...] = ()

    @property
    def row_count(self) -> int:
        return len(self.columns[0].cells) if self.columns else 0

    def list_rows(self, max_count: int | None = None) -> list[tuple[str, ...]]:
        """Return the first `max_count` rows of `columns`, or all of them."""
        return list(zip(*(column.cells[:max_count] for column in self.columns), strict=True))


def list_downloads(variant: Variant) -> list[Download]:
    """Return every file that the student receives: the sampler's, then each data set that is not hidden."""
    return [*filter(None, [get_sampler_download(variant)]), *list_data_downloads(variant)]


def list_data_downloads(variant: Variant) -> list[Download]:
    """Return the download of each of the variant's data sets that is not hidden."""
    downloads = []
    for data_set in variant.problem.visible_data_sets:
        columns = data_set.get_columns(variant.scope)
        downloads.append(replace(_build_table_download(data_set.name, columns), columns=columns))
    return downloads


def get_sampler_download(variant: Variant) -> Download | None:
    """Return the variant's chains or its posterior's data as a file, or None if it has neither."""
    if chains := get_chains(variant):
        return _build_chains_download(chains)
    if (posterior := get_posterior(variant)) and (values_by_name := posterior.get_data_columns()):
        columns = [
            DataColumn.from_values(name, name, [remove_float_error(float(value)) for value in values])
            for name, values in values_by_name.items()
        ]
        return _build_table_download("data.csv", columns)
    return None


def _build_chains_download(chains: Chains) -> Download:
    file_name, name = "chains.csv", chains.names[0]
    if len(chains.draws) > 1:
        r = ["burn_in <- 0  # change this", f"{name} <- d${name}[d$iteration > burn_in]"]
        python = ["burn_in = 0  # change this", f'{name} = d["{name}"][d["iteration"] > burn_in]']
    else:
        r, python = [f"{name} <- d${name}"], [f'{name} = d["{name}"]']
    return Download(
        file_name,
        "\n".join([f'd <- read.csv("{file_name}")', *r]),
        "\n".join([*_write_numpy_lines(file_name), *python]),
        lambda: format_chains_csv(chains.names, chains.draws, f"%.{DRAW_DECIMALS}f"),
    )


def _write_numpy_lines(file_name: str) -> list[str]:
    return ["import numpy as np", "", f'd = np.genfromtxt("{file_name}", delimiter=",", names=True)']


def _build_table_download(file_name: str, columns: Sequence[DataColumn]) -> Download:
    has_plain_headings = all(_is_plain_heading(column.heading) for column in columns)
    r_options = ", check.names = FALSE" * (not has_plain_headings)
    r_options += ', fileEncoding = "UTF-8-BOM"' * (not _is_ascii(columns))
    r = [f'd <- read.csv("{file_name}"{r_options})']
    if has_plain_headings and all(
        column.is_numeric and MISSING_CELL not in column.cells for column in columns
    ):
        python = _write_numpy_lines(file_name)
    else:
        python = ["import pandas as pd", "", f'd = pd.read_csv("{file_name}")']
    for column in columns[:_MAX_STARTER_COLUMNS]:
        variable = column.name + "_" * _is_reserved(column.name)
        literal = json.dumps(escape_formula(column.heading), ensure_ascii=False)
        r.append(f"{variable} <- d{f'${column.heading}' if has_plain_headings else f'[[{literal}]]'}")
        python.append(f"{variable} = d[{literal}]")
    return Download(file_name, "\n".join(r), "\n".join(python), lambda: _format_csv(columns))


def _is_reserved(name: str) -> bool:
    return name in _RESERVED_NAMES or keyword.iskeyword(name)


def _is_plain_heading(heading: str) -> bool:
    return bool(_PLAIN_HEADING.fullmatch(heading)) and (heading == "d" or not _is_reserved(heading))


def _is_ascii(columns: Sequence[DataColumn]) -> bool:
    return all(
        column.heading.isascii() and (column.is_numeric or "".join(column.cells).isascii())
        for column in columns
    )


def _format_csv(columns: Sequence[DataColumn]) -> str:
    """Return `columns` as CSV in which no text is a spreadsheet formula."""
    escaped_columns = [
        (
            escape_formula(column.heading),
            *(column.cells if column.is_numeric else map(escape_formula, column.cells)),
        )
        for column in columns
    ]
    # Excel recognises UTF-8 only by the byte order mark.
    encoding = "utf_8" if _is_ascii(columns) else "utf_8_sig"
    return write_verbatim_csv(zip(*escaped_columns, strict=True), ",", encoding).decode()
