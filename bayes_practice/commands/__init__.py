"""The public commands, one module each: `check_problems.py` is `bayes-practice check-problems`.

A module's docstring is its help text, `add_arguments(parser)` declares its options, and `run_command(args)`
returns the exit status. A module is imported only when its command runs, and calls `django.setup()` if it
needs Django.
"""
