"""The sampler lab, and the background jobs for problems that need a sampler."""
