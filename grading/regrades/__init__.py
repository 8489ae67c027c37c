"""Regrade, void or restore one problem for the whole class, after a preview."""
