"""Papers, solutions, marker's keys and copier files. The entry point is `renderer.print_papers`.

This module imports nothing, because every typesetting process loads it.
"""
