"""Outages: detecting them from the web heartbeat, and restoring the time that students lost."""
