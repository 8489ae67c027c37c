"""Decodes untrusted files to greyscale pages. Only a child process may run the decoders."""
