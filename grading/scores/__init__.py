"""Load scores, dates and totals, decide their release, and finalize quiz attempts."""
