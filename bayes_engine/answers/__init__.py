"""Parses what a student types. docs/student/answers.md lists the accepted notation.

Text passes through `normalization`, `separators`, `ambiguity` and `tokens` to the grammar in `parser`, which
evaluates it with `arithmetic`. `readers` then applies the rules of each answer type.
"""

from bayes_engine.answers.errors import Unreadable
from bayes_engine.answers.normalization import MAX_LENGTH
from bayes_engine.answers.readers import KINDS, Kind, Reading, calculate, read_answer, read_list

__all__ = ["KINDS", "MAX_LENGTH", "Kind", "Reading", "Unreadable", "calculate", "read_answer", "read_list"]
