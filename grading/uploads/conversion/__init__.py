"""Converts an untrusted file in a child process, which imports no Django. `process` is the parent's side."""
