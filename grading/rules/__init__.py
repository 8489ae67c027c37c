"""Pure functions of their arguments. They never read the database or the clock."""
