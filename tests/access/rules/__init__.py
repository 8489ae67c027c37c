"""One module for each app or feature. Each has `RULES`, a dict from URL name to `Rule`."""
