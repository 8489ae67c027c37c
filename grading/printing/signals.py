"""Signals for the packages that depend on printing."""

from django.dispatch import Signal

# Argument: `assignment`. Sent inside the transaction that changes its print runs.
print_runs_changed = Signal()
