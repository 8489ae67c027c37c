"""Uploading scans of paper work, accounting for their pages, and reviewing their answers."""
