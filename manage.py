#!/usr/bin/env python
"""Runs the same commands as the installed `bayes-practice`."""

import sys

from bayes_practice.cli import main

if __name__ == "__main__":
    sys.exit(main())
