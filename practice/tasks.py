"""Imports the subpackages' job handlers, which registers them."""

from practice.authoring import tasks as authoring_tasks  # noqa: F401
from practice.lab import tasks as lab_tasks  # noqa: F401
