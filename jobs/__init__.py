"""Durable background work and its result files, stored in the database."""
