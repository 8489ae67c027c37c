"""The `scan` command: keeps scanned pages in a directory, and grades them with what a person types there."""
