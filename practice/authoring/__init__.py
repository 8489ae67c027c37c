"""The browser editor for a course's own problems, and their publication."""
