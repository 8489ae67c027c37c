"""Timed quizzes: starting, saving drafts and submitting."""
