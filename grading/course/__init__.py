"""A course as a whole: its home and progress pages, and copying, archiving and deleting it."""
