"""Problem sets, assignments, scores, regrades and the gradebook."""
