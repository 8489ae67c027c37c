"""Deletion and reassignment of rows through model relations, whichever app declares them."""

from collections.abc import Iterator
from itertools import batched
from typing import Any

from django.db import IntegrityError, models, transaction

from jobs.write_lock import share_write_lock

BATCH_SIZE = 100
# For models with a BinaryField, whose rows can be a megabyte each.
BINARY_BATCH_SIZE = 20


@transaction.atomic
def delete_with_attached_rows(rows: models.QuerySet[Any]) -> None:
    """Delete `rows`, their cascade, and the targets of each foreign key named in a model's `erased_with`."""
    attached = list(_find_attached_rows(rows))
    rows.only("pk").delete()
    for targets in attached:
        targets.delete()


def _find_attached_rows(rows: models.QuerySet[Any]) -> Iterator[models.QuerySet[Any]]:
    """Yield the `erased_with` targets of `rows` and of their cascade, selected by primary key."""
    for field_name in getattr(rows.model, "erased_with", ()):
        target: Any = rows.model._meta.get_field(field_name).related_model
        for keys in batched(rows.order_by().values_list(field_name, flat=True), BATCH_SIZE, strict=False):
            yield target._base_manager.filter(pk__in=keys).only("pk")
    for children in _get_cascading_rows(rows):
        if _can_have_attached_rows(children.model):
            yield from _find_attached_rows(children)


def _can_have_attached_rows(model: type[models.Model]) -> bool:
    return hasattr(model, "erased_with") or any(
        _can_have_attached_rows(relation.field.model) for relation in _get_relations(model, models.CASCADE)
    )


def delete_in_batches(rows: models.QuerySet[Any]) -> None:
    """Delete `rows` and their cascade, children first, in short transactions. Safe to interrupt and rerun.

    The filter of `rows` must not depend on the rows that cascade from them.
    """
    keys = list(rows.order_by().values_list("pk", flat=True))
    if not keys:
        return
    for children in _get_cascading_rows(rows):
        delete_in_batches(children)
    is_binary = any(isinstance(field, models.BinaryField) for field in rows.model._meta.concrete_fields)
    for batch in batched(keys, BINARY_BATCH_SIZE if is_binary else BATCH_SIZE, strict=False):
        with share_write_lock():
            delete_with_attached_rows(rows.model._base_manager.filter(pk__in=batch))


def _get_cascading_rows(rows: models.QuerySet[Any]) -> Iterator[models.QuerySet[Any]]:
    """Yield a queryset for each CASCADE relation to `rows`. Models that RESTRICT protects come last."""
    relations = _get_relations(rows.model, models.CASCADE)
    relations.sort(key=lambda relation: bool(_get_relations(relation.field.model, models.RESTRICT)))
    for relation in relations:
        yield relation.field.model._base_manager.filter(**{f"{relation.field.name}__in": rows.values("pk")})


def _get_relations(model: type[models.Model], on_delete: object = None) -> list[models.ManyToOneRel]:
    """Return the foreign keys to `model` that have the given `on_delete`, or all of them."""
    return [
        field
        for field in model._meta.get_fields(include_hidden=True)
        if isinstance(field, models.ManyToOneRel) and on_delete in (None, field.on_delete)
    ]


def transfer_references(source: models.Model, target: models.Model) -> int:
    """Point every foreign key that refers to `source` at `target`. Return the number of rows not updated.

    A row is not updated if that would violate a unique constraint. A model can resolve such conflicts first,
    in a class method `before_merging_<field>(source, target)`.
    """
    fields = [relation.field for relation in _get_relations(source.__class__)]
    for field in fields:
        if resolve_conflicts := getattr(field.model, f"before_merging_{field.name}", None):
            resolve_conflicts(source, target)
    conflict_count = 0
    for field in fields:
        rows = field.model._base_manager.filter(**{field.name: source})
        if not _try_update(rows, field.name, target):
            conflict_count += sum(not _try_update(rows.filter(pk=row.pk), field.name, target) for row in rows)
    return conflict_count


def _try_update(rows: models.QuerySet[Any], field_name: str, target: models.Model) -> bool:
    """Set `field_name` to `target` in `rows`. Return False, with no row changed, on an `IntegrityError`."""
    try:
        with transaction.atomic():
            rows.update(**{field_name: target})
    except IntegrityError:
        return False
    return True
