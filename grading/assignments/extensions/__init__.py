"""Dates and time limits that differ from the class's: extensions, section schedules and added time."""
