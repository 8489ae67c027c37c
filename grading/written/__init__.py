"""The versions of the written work that students hand in."""
