"""Formulas in named variables, such as θ⁸(1 − θ)⁴: their trees, notation, values and comparison."""
