"""Finds, registers and reads the pages of scanned papers, without Django.

`readings`, `proposals` and `identities` import neither OpenCV nor PDFium, so web processes can use them.
"""
