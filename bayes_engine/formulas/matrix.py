"""The matrix value of formulas."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from bayes_engine.composite import Composite
from bayes_engine.formulas.budget import charge_operations
from bayes_engine.formulas.values import MAX_ROUNDED_ITEMS
from bayes_engine.samplers.chains import Array

MAX_MATRIX_ENTRIES = 200_000
MAX_SHOWN_DIMENSION = 20


def require_matrix_size(row_count: int, column_count: int) -> None:
    """Charge for a new matrix of this shape. Raise `ValueError` if it is empty or too large."""
    if not (row_count > 0 and column_count > 0 and row_count * column_count <= MAX_MATRIX_ENTRIES):
        raise ValueError(
            f"a matrix may have 1 to {MAX_MATRIX_ENTRIES} entries, not {row_count:g} × {column_count:g}"
        )
    charge_operations(20 + row_count * column_count / 50)


@dataclass(frozen=True, eq=False)
class Matrix(Composite):
    """A two-dimensional `array`. Raise `OverflowError` if it holds an infinity or NaN."""

    array: Array

    def __post_init__(self) -> None:
        if not np.isfinite(self.array).all():
            raise OverflowError

    def map_numbers(self, function: Callable[[float], float]) -> Matrix:
        if self.array.size > MAX_ROUNDED_ITEMS:
            return self
        charge_operations(20 + 4 * self.array.size)
        return Matrix(np.array([list(map(function, row)) for row in self.array.tolist()]))

    def list_parts(self) -> Iterator[str | float]:
        """Yield a LaTeX environment, which needs no delimiters outside maths."""
        if max(self.array.shape) > MAX_SHOWN_DIMENSION:
            raise ValueError(f"a text can show a matrix of at most {MAX_SHOWN_DIMENSION} rows and columns")
        yield r"\begin{pmatrix} "
        for row_index, row in enumerate(self.array.tolist()):
            for column_index, entry in enumerate(row):
                if row_index or column_index:
                    yield " & " if column_index else r" \\ "
                yield entry
        yield r" \end{pmatrix}"
