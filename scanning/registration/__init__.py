"""Finds the QR code of a scanned page, and the transform from the printed page to the scan."""
