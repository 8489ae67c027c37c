"""Validates files before they are attached to a problem."""

from collections.abc import Mapping

from bayes_engine.attachments.data_files import read_data_file
from bayes_engine.attachments.images import decode_image
from bayes_engine.attachments.names import (
    IMAGE_SUFFIXES,
    AttachmentError,
    get_suffix,
    validate_file_name,
    validate_file_sizes,
)


def validate_attachments(files: Mapping[str, bytes]) -> None:
    """Decode each of `files`, given by name. Raise `AttachmentError`, naming the file, if one is invalid."""
    validate_file_sizes({name: len(content) for name, content in files.items()})
    for name, content in files.items():
        try:
            validate_file_name(name)
            if get_suffix(name) in IMAGE_SUFFIXES:
                decode_image(content)
            else:
                read_data_file(content)
        except AttachmentError as error:
            raise AttachmentError(f"{name}: {error}") from None
