"""Signals through which `practice` asks `grading`, which it cannot import."""

from django.dispatch import Signal

# Sent with `slugs`. Each receiver returns those whose key is still secret in an assignment of any course.
assigned_slugs_requested = Signal()
