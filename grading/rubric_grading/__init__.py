"""Grading one problem across the class: the grading page, its queue and the progress page."""
