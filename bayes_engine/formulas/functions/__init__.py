"""The functions that formulas can call. `registry` gives each its public name.

A function's parameter names and the first line of its docstring appear in the authoring manual.
"""
