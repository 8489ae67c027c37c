"""Import marks from a CSV or spreadsheet file."""
