"""Adopting the ready 12-week course: its sets, and weekly homework drafts."""
