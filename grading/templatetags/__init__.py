"""Template tags of the grading app."""
