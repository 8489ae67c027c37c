"""Finds the attached files that a problem file names: in a mapping, or in the problem file's directory."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from bayes_engine.attachments.names import (
    MAX_ATTACHMENT_BYTES,
    AttachmentError,
    validate_file_name,
    validate_file_sizes,
)
from bayes_engine.errors import ProblemError, SourceLocation
from bayes_engine.formulas.compiler import suggest_name

# The content of each file by name, or the directory that contains the files.
type FileSource = Mapping[str, bytes] | Path


@contextmanager
def report_attachment_errors(name: str, location: SourceLocation) -> Iterator[None]:
    """Raise an `AttachmentError` about the file `name` as a `ProblemError` at `location`."""
    try:
        yield
    except AttachmentError as error:
        raise ProblemError(location, f"{name}: {error}") from None


class AttachmentLoader:
    """Loads files from `source`, and records each one's content in `loaded_files`."""

    def __init__(self, source: FileSource) -> None:
        self._source = source
        self.loaded_files: dict[str, bytes] = {}

    def load_file[T](
        self, name: str, suffixes: tuple[str, ...], decode: Callable[[bytes], T], location: SourceLocation
    ) -> T:
        """Return the file `name`, decoded by `decode`.

        Raise `ProblemError` at `location` if it is missing or invalid, or has none of `suffixes`.
        """
        with report_attachment_errors(name, location):
            validate_file_name(name, suffixes)
            self.loaded_files[name] = self._read_file(name)
            validate_file_sizes({name: len(content) for name, content in self.loaded_files.items()})
            return decode(self.loaded_files[name])

    def _read_file(self, name: str) -> bytes:
        if isinstance(self._source, Path):
            try:
                with (self._source / name).open("rb") as file:
                    return file.read(MAX_ATTACHMENT_BYTES + 1)
            except OSError as error:
                raise AttachmentError(
                    f"It cannot be read beside the problem file: {error.strerror}."
                ) from None
        if name not in self._source:
            remedy = suggest_name(name, self._source) or "; attach it under “Images and data files”."
            raise AttachmentError(f"No attached file has this name{remedy}")
        return self._source[name]
