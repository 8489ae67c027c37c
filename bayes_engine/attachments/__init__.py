"""The images and data files that are attached to a problem. Their content is untrusted."""
