"""Exports problems as PDF (`pdf`) and for learning management systems (`lms`). Independent of Django."""
