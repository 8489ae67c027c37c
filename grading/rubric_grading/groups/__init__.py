"""Part credit for everyone who made the same mistake in an auto-graded problem."""
