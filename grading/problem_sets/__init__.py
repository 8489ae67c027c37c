"""Saved problem sets: creating, editing, previewing, importing and exporting them."""
