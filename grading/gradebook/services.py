"""Change a course's categories. Callers use `apply_with_preview`, which locks the course."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from uuid import uuid4

from courses.models import Course
from courses.rules import calculate_digest
from grading.models import Category
from grading.rules.formatting import format_points

# Three equal thirds are typed as 33.33 each.
WEIGHT_SUM_TOLERANCE = Decimal("0.1")


class CategoryError(Exception):
    """The categories are invalid. The message is for the instructor."""


class StaleCategoriesError(Exception):
    """The stored categories differ from those that the form was rendered with."""


@dataclass(frozen=True)
class CategoryValues:
    """One row of the categories form."""

    # None creates a category.
    pk: int | None
    name: str
    weight: Decimal
    drop_lowest: int
    is_deleted: bool


def calculate_categories_version(categories: Iterable[Category]) -> str:
    """Return a digest of `categories`, by which a stale form is detected."""
    values = [
        (category.pk, category.name, format_points(category.weight), category.drop_lowest)
        for category in categories
    ]
    return calculate_digest(values)[:16]


def save_categories(course: Course, rows: Sequence[CategoryValues], version: str) -> None:
    """Create, update and delete categories according to `rows`.

    Raise `StaleCategoriesError` if `version` is given and outdated, or if an id is unknown or repeated. Raise
    `CategoryError` for duplicate names, weights that do not sum to 100, or deletion of a category in use.
    """
    stored = {category.pk: category for category in course.categories.all()}
    listed_ids = {row.pk for row in rows if row.pk is not None}
    has_invalid_id = listed_ids - stored.keys() or len(listed_ids) < sum(row.pk is not None for row in rows)
    if has_invalid_id or (version and version != calculate_categories_version(stored.values())):
        raise StaleCategoriesError
    remaining_rows = [row for row in rows if not row.is_deleted]
    remaining_rows += [
        CategoryValues(pk, category.name, category.weight, category.drop_lowest, is_deleted=False)
        for pk, category in stored.items()
        if pk not in listed_ids
    ]
    _validate_rows(remaining_rows)
    deleted = course.categories.filter(pk__in=[row.pk for row in rows if row.pk and row.is_deleted])
    if used := deleted.filter(assignments__isnull=False).first():
        raise CategoryError(f"Move the assignments out of “{used}” to remove it.")
    deleted.delete()

    # The unique constraint on names is checked for each row, so a swap needs temporary names.
    for row in remaining_rows:
        if row.pk and stored[row.pk].name != row.name:
            course.categories.filter(pk=row.pk).update(name=uuid4().hex)
    is_weighted = any(row.weight for row in remaining_rows)
    for row in remaining_rows:
        category = stored[row.pk] if row.pk else Category(course=course)
        was_decided = category.is_ungraded or category.weight > 0
        category.is_ungraded = is_weighted and was_decided and not row.weight
        category.name, category.weight, category.drop_lowest = row.name, row.weight, row.drop_lowest
        category.save()


def _validate_rows(rows: Sequence[CategoryValues]) -> None:
    names = [row.name for row in rows]
    if duplicate := next((name for name in names if names.count(name) > 1), None):
        raise CategoryError(f"“{duplicate}” is a duplicate name. Give each category its own.")
    weight_sum = sum((row.weight for row in rows), Decimal(0))
    if weight_sum and abs(weight_sum - 100) > WEIGHT_SUM_TOLERANCE:
        raise CategoryError(
            f"The weights add up to {format_points(weight_sum)}%. Make them add up to 100%, or set all to 0."
        )
