"""Store an uploaded file with its page images."""

from datetime import datetime

from django.db import transaction

from grading.models import AnswerFile, AnswerPage, ProblemInstance
from grading.uploads.conversion.process import convert_upload
from grading.uploads.limits import UploadError
from grading.uploads.names import clean_upload_name
from jobs.storage.services import calculate_digest, store_object


def store_upload(
    problem_instance: ProblemInstance, name: str, content: bytes, received_at: datetime
) -> AnswerFile:
    """Convert and store `content`, or return the file that `problem_instance` has for the same bytes.

    This takes up to seconds, so call it outside any transaction. The file belongs to no version yet.
    Raises `UploadError`, whose message starts with the name, or `StorageError`.
    """
    name, digest = clean_upload_name(name), calculate_digest(content)
    duplicates = problem_instance.answer_files.filter(upload_digest=digest)
    if existing := duplicates.first():
        return existing
    try:
        converted = convert_upload(content)
    except UploadError as error:
        raise UploadError(f"{name}: {error}") from error
    download = converted.content or content
    # An image is its own only page, and is stored once.
    content_types = {page.content: page.content_type for page in converted.pages}
    content_types[download] = converted.content_type
    stored = {data: store_object(data, content_type) for data, content_type in content_types.items()}
    with transaction.atomic():
        # Serializes a double click, whose two requests both found no file above.
        ProblemInstance.objects.select_for_update(no_key=True).values("pk").get(pk=problem_instance.pk)
        if existing := duplicates.first():
            return existing
        file = problem_instance.answer_files.create(
            name=name,
            kind=converted.kind,
            content=stored[download],
            preview=converted.preview,
            upload_digest=digest,
            received_at=received_at,
        )
        AnswerPage.objects.bulk_create(
            AnswerPage(
                file=file, number=number, image=stored[page.content], width=page.width, height=page.height
            )
            for number, page in enumerate(converted.pages, 1)
        )
    return file
