"""The forms that create a problem from a template or from an uploaded file."""

import json
import re
from pathlib import Path

from django import forms
from django.core.files.uploadedfile import UploadedFile

from bayes_engine import TOPICS, bank
from bayes_engine.attachments.archives import read_problem_archive
from bayes_engine.attachments.names import AttachmentError, get_suffix, normalize_file_name
from bayes_engine.attachments.validation import validate_attachments
from bayes_engine.problem_format.spec import MAX_FILE_BYTES
from bayes_engine.tables.readers import ZIP_SIGNATURE
from practice.authoring.services import normalize_source
from practice.selectors import get_practice_problems

BLANK_PROBLEM_PATH = Path(__file__).with_name("blank.toml")
# The name and the file of each starter, by the value of its choice.
STARTERS = {
    "": ("A blank problem", BLANK_PROBLEM_PATH),
    "blank-with-parts": ("A blank problem with parts", Path(__file__).with_name("blank_with_parts.toml")),
}
_TITLE_LINE_PATTERN = re.compile(r"^title = .*$", re.MULTILINE)


def _list_template_choices() -> list[tuple[str, str | list[tuple[str, str]]]]:
    built_in = get_practice_problems(None).values()
    by_topic = [
        (name, [(problem.slug, problem.title) for problem in built_in if problem.topic == topic])
        for topic, name in TOPICS.items()
    ]
    return [*((value, name) for value, (name, _) in STARTERS.items()), *by_topic]


class NewProblemForm(forms.Form):
    title = forms.RegexField(r"^[^\x00-\x1f\x7f]*$", max_length=120, help_text="You can change it later.")
    start = forms.ChoiceField(
        label="Start from",
        choices=_list_template_choices,
        required=False,
        help_text="A blank is a small working problem with comments that explain it.",
    )

    def build_source(self) -> str:
        """Return the source of the selected template with the entered title."""
        start = self.cleaned_data["start"]
        text = STARTERS[start][1].read_text(encoding="utf-8") if start in STARTERS else bank()[start].source
        line = f"title = {json.dumps(self.cleaned_data['title'], ensure_ascii=False)}"
        return _TITLE_LINE_PATTERN.sub(lambda _: line, text, count=1)

    def build_revision_note(self) -> str:
        start = self.cleaned_data["start"]
        return "Started from a blank" if start in STARTERS else f"Copied from “{bank()[start].title}”"


class UploadForm(forms.Form):
    """A problem file or archive. Validation sets `name`, `source` and `files_in_archive`."""

    file = forms.FileField(
        label="Problem file",
        help_text="A .toml file, or a .zip archive of one with its images and data files.",
        widget=forms.FileInput({"accept": ".toml,.txt,.zip"}),
    )
    files_in_archive: dict[str, bytes] | None = None

    def clean_file(self) -> UploadedFile[bytes]:
        file: UploadedFile[bytes] = self.cleaned_data["file"]
        self.name = "".join(filter(str.isprintable, file.name or ""))[:120]
        content = file.read()
        if get_suffix(self.name) == ".zip" or content.startswith(ZIP_SIGNATURE):
            try:
                archive = read_problem_archive(content)
                validate_attachments(archive.files)
            except AttachmentError as error:
                raise forms.ValidationError(str(error)) from None
            content, self.files_in_archive = archive.source, archive.files
        if len(content) > MAX_FILE_BYTES:
            raise forms.ValidationError(f"A problem file may have at most {MAX_FILE_BYTES:,} bytes.")
        try:
            self.source = normalize_source(content.decode("utf-8-sig"))
        except UnicodeDecodeError:
            raise forms.ValidationError("This is not UTF-8 text. Save it as plain text in UTF-8.") from None
        return file


def read_attachments(uploads: list[UploadedFile[bytes]]) -> dict[str, bytes]:
    """Return the content of `uploads` by valid file name. Raises AttachmentError if one is invalid."""
    if not uploads:
        raise AttachmentError("Choose a file to attach.")
    files = {normalize_file_name(upload.name or ""): upload.read() for upload in uploads}
    validate_attachments(files)
    return files
