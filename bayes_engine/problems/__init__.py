"""Loads problems, and draws, renders and marks their variants."""
