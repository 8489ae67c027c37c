"""Marks that staff enter: in a grid, from an imported file, or as an override for one student."""
