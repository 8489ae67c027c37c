"""Finds out, from the model relations, whether any row refers to a row."""

from collections.abc import Collection

from django.db.models import Exists, ManyToOneRel, Model, OuterRef, Q


def build_reference_filter(model: type[Model], ignored_models: Collection[type[Model]] = ()) -> Q:
    """Return a filter for the rows of `model` that a foreign key outside `ignored_models` refers to."""
    condition = Q(pk__in=[])
    for relation in model._meta.get_fields(include_hidden=True):
        if isinstance(relation, ManyToOneRel) and relation.field.model not in ignored_models:
            references = relation.field.model._base_manager.filter(**{relation.field.name: OuterRef("pk")})
            condition |= Q(Exists(references))
    return condition
