"""Validating, converting, showing and serving the files that students hand in."""
