"""Roster imports, and the file interpretation that the imports of marks share with them."""
