"""Simulates students who fill in printed papers, and the scanners and phones that copy them.

It shares no code with recognition or its training. The `scan` benchmark and the tests use it.
"""
