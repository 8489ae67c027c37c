"""Gives each student their variants of an assignment, either newly drawn or taken from a printed paper."""
