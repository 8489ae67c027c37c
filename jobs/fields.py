"""The model field for all stored JSON. It is in the lowest app so that every app can use it.

Migrations refer to this module by its path.
"""

from typing import Any

from django.db import models
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models.fields.json import KeyTransform

# Neither is an identifier, so neither can be the name of a problem's parameter.
VERSION_KEY = "$format"
VALUE_KEY = "$value"


class FormatVersionError(ValueError):
    """Stored JSON has a format version that this release does not read."""


class VersionedJSONField(models.JSONField):
    """Stores `format_version` with each value, and checks and removes it when the value is loaded.

    An object is stored with the extra key "$format", so lookups on its own keys work as usual. Any other
    value is stored as `{"$format": 1, "$value": value}`. Stored JSON without "$format" is version 1.
    """

    def __init__(self, *args: Any, format_version: int = 1, **kwargs: Any) -> None:
        self.format_version = format_version
        super().__init__(*args, **kwargs)

    def deconstruct(self) -> Any:
        name, path, args, kwargs = super().deconstruct()
        return name, path, args, kwargs | {"format_version": self.format_version}

    def get_db_prep_save(self, value: Any, connection: BaseDatabaseWrapper) -> Any:
        if value is not None and not hasattr(value, "as_sql"):
            content = value if isinstance(value, dict) else {VALUE_KEY: value}
            value = content | {VERSION_KEY: self.format_version}
        return super().get_db_prep_save(value, connection)

    def from_db_value(self, value: Any, expression: Any, connection: BaseDatabaseWrapper) -> Any:
        """Return the value as it was saved. Raise `FormatVersionError` if it has another version."""
        value = super().from_db_value(value, expression, connection)
        if value is None or isinstance(expression, KeyTransform):
            return value
        is_object = isinstance(value, dict)
        version = value.pop(VERSION_KEY, 1) if is_object else 1
        if version != self.format_version:
            raise FormatVersionError(
                f"{self} is stored in format version {version}, but this release reads version "
                f"{self.format_version}. Run the same release of Bayes Practice on every machine."
            )
        return value.get(VALUE_KEY, value) if is_object else value
