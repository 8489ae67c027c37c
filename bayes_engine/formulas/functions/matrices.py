"""Formula functions of matrices. A list counts as a column, and a 1 × 1 product or inverse is a number."""

import math

import numpy as np

from bayes_engine.formulas.broadcasting import from_array, to_array
from bayes_engine.formulas.budget import charge_operations
from bayes_engine.formulas.matrix import Matrix, require_matrix_size
from bayes_engine.formulas.values import (
    CANCELLATION_THRESHOLD,
    MAX_ITEMS,
    Value,
    Vector,
    require_equal_lengths,
    to_flag,
    to_int,
)
from bayes_engine.samplers.chains import Array, Chains

MAX_SQUARE_DIMENSION = 50
# Beyond this condition number, a solution has fewer than five correct figures.
MAX_CONDITION_NUMBER = 1e11
_SINGULAR_CONDITION_NUMBER = 1e15


def _to_columns(value: Value) -> Array:
    """Return a matrix, a list or a number as a two-dimensional array."""
    if type(value) is Chains:
        raise ValueError("a matrix cannot hold a sampler's draws")
    numbers = to_array(value)
    if not numbers.size:
        raise ValueError("a matrix cannot be made from an empty list")
    return numbers.reshape(len(numbers), -1)


def _to_square(value: Value) -> Array:
    numbers = Matrix(_to_columns(value)).array
    row_count, column_count = numbers.shape
    if row_count != column_count or row_count > MAX_SQUARE_DIMENSION:
        raise ValueError(
            f"this needs a square matrix of at most {MAX_SQUARE_DIMENSION} rows, "
            f"not {row_count} × {column_count}"
        )
    charge_operations(200 + row_count**2)
    return numbers


def _to_list(numbers: Array) -> Vector:
    if numbers.size > MAX_ITEMS:
        raise ValueError(f"a list may hold at most {MAX_ITEMS} items")
    return from_array(numbers.ravel())


def _simplify_result(numbers: Array, *operands: Value) -> Value:
    """Return `numbers` as a number, as a list if one of `operands` is, or else as a matrix."""
    matrix = Matrix(numbers + 0.0)
    if numbers.size == 1:
        return matrix.array.item()
    return _to_list(matrix.array) if 1 in numbers.shape and Vector in map(type, operands) else matrix


def _to_index(position: float, count: int, noun: str) -> int:
    if not 1 <= position <= count:
        raise ValueError(f"there is no {noun} {position:g}: {noun}s run from 1 to {count}")
    return to_int(position, f"a {noun}'s number") - 1


def build_matrix(data: Value, nrow: float, ncol: float | None = None, byrow: float = 0.0) -> Matrix:
    """A matrix filled from a list, column by column unless byrow is true; or filled with one number."""
    numbers, row_count = _to_columns(data).ravel(order="F"), to_int(nrow, "nrow")
    column_count = math.ceil(numbers.size / max(row_count, 1)) if ncol is None else to_int(ncol, "ncol")
    require_matrix_size(row_count, column_count)
    if numbers.size == 1:
        return Matrix(np.full((row_count, column_count), numbers[0]))
    if numbers.size != row_count * column_count:
        raise ValueError(f"{numbers.size} numbers do not fill a {row_count} × {column_count} matrix")
    return Matrix(numbers.reshape(row_count, column_count, order="C" if to_flag(byrow, "byrow") else "F"))


def bind_columns(first: Value, *others: Value) -> Matrix:
    """Lists or matrices side by side. A number fills a column, so cbind(1, x) is a design matrix."""
    values = (first, *others)
    blocks = [_to_columns(value) for value in values]
    lengths = {len(block) for block, value in zip(blocks, values, strict=True) if type(value) is not float}
    require_equal_lengths(lengths)
    row_count = max(lengths, default=1)
    require_matrix_size(row_count, sum(block.shape[1] for block in blocks))
    charge_operations(15 * len(blocks))
    return Matrix(np.hstack([np.broadcast_to(block, (row_count, block.shape[1])) for block in blocks]))


def bind_rows(first: Value, *others: Value) -> Matrix:
    """Lists or matrices one above another: rbind([1, 2], [3, 4]) has the first row 1, 2."""
    columns = (transpose_matrix(value) if type(value) is Matrix else value for value in (first, *others))
    return transpose_matrix(bind_columns(*columns))


def transpose_matrix(x: Value) -> Matrix:
    """The transpose. A list becomes one row."""
    return Matrix(_to_columns(x).T)


@np.errstate(all="ignore")
def multiply_matrices(left: Value, right: Value) -> Value:
    """Return `left %*% right`. A list is a row or a column, whichever conforms."""
    first, second = _to_columns(left), _to_columns(right)
    if type(left) is Vector and len(first) == len(second):
        first = first.T
    if type(right) is Vector and first.shape[1] == 1:
        second = second.T
    if first.shape[1] != len(second):
        shapes = " by ".join("{} × {}".format(*operand.shape) for operand in (first, second))
        raise ValueError(f"cannot multiply {shapes}: the first needs a column for each row of the second")
    require_matrix_size(len(first), second.shape[1])
    charge_operations(40 + first.size * second.shape[1] / 100)
    product = first @ second
    product[abs(product) < CANCELLATION_THRESHOLD * (abs(first) @ abs(second))] = 0.0
    return _simplify_result(product, left, right)


def build_diagonal(x: Value) -> Value:
    """The diagonal of a matrix; a diagonal matrix from a list; or the identity with x rows."""
    if type(x) is Matrix:
        return _to_list(to_array(x).diagonal())
    row_count = len(x) if type(x) is Vector else to_int(x, "the number of rows")
    require_matrix_size(row_count, row_count)
    return Matrix(np.diag(to_array(x)) if type(x) is Vector else np.eye(row_count))


def _calculate_condition_number(numbers: Array) -> float:
    """Return the condition number with rows and columns rescaled, so that units of measurement cancel."""
    for axis in (1, 0):
        scales = abs(numbers).max(axis, keepdims=True)
        if not scales.all():
            return math.inf
        numbers = numbers / scales
    return float(np.linalg.cond(numbers))


@np.errstate(all="ignore")
def calculate_determinant(x: Value) -> float:
    """The determinant."""
    numbers = _to_square(x)
    is_singular = _calculate_condition_number(numbers) > _SINGULAR_CONDITION_NUMBER
    return 0.0 if is_singular else float(np.linalg.det(numbers))


@np.errstate(all="ignore")
def solve_system(a: Value, b: Value = None) -> Value:
    """The x with a %*% x = b; without b, the inverse of a."""
    coefficients = _to_square(a)
    constants = np.eye(len(coefficients)) if b is None else _to_columns(b)
    if len(constants) != len(coefficients):
        raise ValueError(f"b needs {len(coefficients)} rows, as a has, not {len(constants)}")
    if _calculate_condition_number(coefficients) > MAX_CONDITION_NUMBER:
        raise ValueError("the matrix is singular, or too nearly so to solve accurately")
    charge_operations(constants.size * len(coefficients) / 100)
    return _simplify_result(np.linalg.solve(coefficients, constants).astype(float), b)


def count_rows(x: Value) -> float:
    """Number of rows."""
    return float(len(_to_columns(x)))


def count_columns(x: Value) -> float:
    """Number of columns."""
    return float(_to_columns(x).shape[1])


def get_row(x: Value, number: float) -> Vector:
    """One row, as a list."""
    numbers = _to_columns(x)
    return _to_list(numbers[_to_index(number, len(numbers), "row")])


def get_column(x: Value, number: float) -> Vector:
    """One column, as a list."""
    numbers = _to_columns(x).T
    return _to_list(numbers[_to_index(number, len(numbers), "column")])


def get_entry(matrix: Value, row: float, column: float) -> float:
    """Return `matrix[row, column]`, counting from 1. Raise `ValueError` if there is no such entry."""
    if type(matrix) is not Matrix:
        raise ValueError("only a matrix has rows and columns")
    row_count, column_count = matrix.array.shape
    return float(matrix.array[_to_index(row, row_count, "row"), _to_index(column, column_count, "column")])
