"""Question banks for learning management systems: `moodle` (Moodle XML) and `qti` (Canvas)."""
