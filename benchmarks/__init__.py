"""Benchmarks. Each module with a `main` is one: `./run bench NAME`."""
