"""Components of the `web` and `faults` benchmarks: a temporary site, seed data and load generators."""
