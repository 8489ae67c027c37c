"""The formula language of problem files. A formula has no side effects, and its cost is bounded."""
