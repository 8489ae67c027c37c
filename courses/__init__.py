"""Courses, sections and memberships, with accounts, rosters, table files and mail."""
