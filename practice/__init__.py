"""Issued variants, submissions and the problem library, with the tutor, the sampler lab and authoring."""
