"""Gives each scanned page to its student, and accounts for the pages that need a person."""
