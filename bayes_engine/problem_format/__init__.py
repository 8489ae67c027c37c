"""The problem file: its schema, and its compiled form. Nothing here depends on the answer type."""
