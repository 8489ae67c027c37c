"""The child process that decodes and reads pages. `process` is the parent's side."""
