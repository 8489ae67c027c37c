"""Uploading and removing the files of written work, on homework and in quizzes."""
