"""Answers that arrived after their deadline: storing them, and the decisions of staff."""
