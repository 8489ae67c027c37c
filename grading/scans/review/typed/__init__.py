"""Typing students' answers from their papers, without a scan."""
