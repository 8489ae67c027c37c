"""Rubrics and the grades that apply them."""
