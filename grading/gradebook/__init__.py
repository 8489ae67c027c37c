"""The gradebook pages: marks and totals, category weights, the log and item analysis."""
