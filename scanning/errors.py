"""The errors of scanning. Their messages tell staff the cause, and what to do."""


class ScanFileError(Exception):
    """A file is corrupt, truncated, encrypted, empty, unsupported or oversized."""


class PageDecodeError(Exception):
    """One page cannot be decoded. The other pages of its file may be intact."""
