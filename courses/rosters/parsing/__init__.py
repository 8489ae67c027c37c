"""Parses a class list. This package does not depend on Django."""

from courses.rosters.parsing.records import Roster, RosterError, RowError, StudentRecord
from courses.rosters.parsing.students import read_roster, read_roster_file

__all__ = ["Roster", "RosterError", "RowError", "StudentRecord", "read_roster", "read_roster_file"]
