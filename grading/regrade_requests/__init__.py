"""Students' regrade requests, the staff's queue of them, and replies."""
