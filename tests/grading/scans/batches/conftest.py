import pytest

from grading.scans.batches import processing
from tests.grading.scan_factories import make_exam


@pytest.fixture
def exam(course, student, classmate, instructor):
    return make_exam(course, ["beta-mean", "disease-after-positive"])


class ScriptedScanner:
    """Replaces the pipeline. A file's content selects its pages; an exception or callable is one step too."""

    def __init__(self):
        self.steps_by_content, self.start_indexes = {}, []

    def add_file(self, *steps):
        """Return the content of a new file that has `steps`."""
        content = b"%%PDF-1.7 scripted file %d" % len(self.steps_by_content)
        self.steps_by_content[content] = list(steps)
        return content

    def count_pages(self, path):
        return len(self.steps_by_content[path.read_bytes()])

    def scan_file(self, path, layouts, start_index=0):
        self.start_indexes.append(start_index)
        for index, step in list(enumerate(self.steps_by_content[path.read_bytes()]))[start_index:]:
            if isinstance(step, BaseException):
                raise step
            yield (step() if callable(step) else step)._replace(index=index)


@pytest.fixture
def scanner(monkeypatch):
    scripted = ScriptedScanner()
    monkeypatch.setitem(vars(processing), "count_pages", scripted.count_pages)
    monkeypatch.setitem(vars(processing), "scan_file", scripted.scan_file)
    return scripted
