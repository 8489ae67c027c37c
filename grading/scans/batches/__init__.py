"""Uploading files of scans, the job that reads them, and the page that says what to do next."""
