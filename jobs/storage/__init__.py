"""Immutable files in the site's storage, which every machine can read."""
