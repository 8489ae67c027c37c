"""Homework, as a student works on it."""
