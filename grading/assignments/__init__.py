"""Creating, publishing and managing assignments, with their extensions, schedules and outages."""
