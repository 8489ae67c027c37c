"""Uploaded files in backups."""

import argparse
import json
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from django.core.files.storage import default_storage
from django.db import connection

from bayes_practice.backups import archive, stored_files
from bayes_practice.commands import backup, restore
from bayes_practice.exceptions import CommandFailedError
from grading.models import AnswerFile
from jobs.storage.checks import verify_storage
from jobs.storage.pruning import prune_objects
from jobs.storage.services import read_object, write_content
from tests.grading.factories import get_problem_instance, make_assignment
from tests.grading.written_factories import make_answer_file
from tests.jobs.storage.backends import prune_and_find_content, use_storage

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def problem(course, student, settings, tmp_path):
    settings.DATA_DIR = tmp_path
    use_storage(settings, directory=tmp_path / "files")
    verify_storage()
    return get_problem_instance(make_assignment(course), student)


@pytest.fixture
def objects(problem):
    return [make_answer_file(problem).content for _ in range(2)]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "site.zip"


def run_command(command, *arguments):
    parser = argparse.ArgumentParser()
    command.add_arguments(parser)
    return command.run_command(parser.parse_args(map(str, arguments)))


def list_file_members(path):
    with zipfile.ZipFile(path) as source:
        return {item.filename: item.compress_type for item in source.filelist if "files/" in item.filename}


def test_files_move_from_a_directory_to_s3_to_the_table_and_back(objects, s3_server, settings, tmp_path):
    contents = list(map(read_object, objects))
    for index, (url, directory) in enumerate([(s3_server.url, None), ("", None), ("", tmp_path / "new")]):
        run_command(backup, path := tmp_path / f"{index}.zip")
        assert list(list_file_members(path).values()) == [zipfile.ZIP_STORED] * 2
        assert zipfile.Path(path, "tables/jobs_storedcontent.jsonl").read_text() == '["name","data"]\n'
        use_storage(settings, url, directory=directory)
        run_command(restore, path, "--replace")
        prune_objects()
        verify_storage()
        assert list(map(read_object, objects)) == contents


def test_a_file_that_is_pruned_during_a_backup_is_in_it(objects, path, monkeypatch):
    copy_files = stored_files.copy_files_to_backup

    def erase_files():
        with closing(connection):
            AnswerFile.objects.all().delete()
            prune_objects()

    def copy_after_erasure(*arguments):
        with ThreadPoolExecutor() as other_thread:
            other_thread.submit(erase_files).result()
        return copy_files(*arguments)

    monkeypatch.setattr(stored_files, "copy_files_to_backup", copy_after_erasure)
    assert archive.write_backup(path) == []
    assert len(list_file_members(path)) == 2
    assert prune_and_find_content(*objects) == [False, False]


def test_a_damaged_file_is_reported_and_the_rest_is_backed_up(objects, path):
    damaged, intact = objects
    write_content(damaged.storage_name, b"damage")
    with pytest.raises(CommandFailedError, match=f"1 uploaded file is missing.*{damaged.storage_name}"):
        run_command(backup, path)
    assert list(list_file_members(path)) == [f"files/{intact.storage_name}"]


def test_the_rows_are_backed_up_when_the_storage_fails(objects, path, settings, tmp_path):
    (tmp_path / "not-a-directory").touch()
    use_storage(settings, directory=tmp_path / "not-a-directory")
    assert len(archive.write_backup(path)) == 2
    assert len(json.loads(zipfile.Path(path, "files.json").read_text())) == 2
    with pytest.raises(CommandFailedError, match=r"Nothing was restored, because .* cannot be used"):
        run_command(restore, path, "--replace")


def test_a_damaged_member_stops_a_restore_unless_that_is_allowed(objects, problem, path, capsys):
    damaged, intact = objects
    run_command(backup, path)
    with zipfile.ZipFile(path) as source, path.open("r+b") as file:
        file.seek(source.getinfo(f"files/{damaged.storage_name}").header_offset + 200)
        file.write(b"damage")
    AnswerFile.objects.all().delete()
    prune_objects()
    newer = make_answer_file(problem)

    with pytest.raises(CommandFailedError, match=f"Nothing was restored.*{damaged.storage_name}"):
        run_command(restore, path, "--replace")
    assert AnswerFile.objects.get() == newer
    assert prune_and_find_content(newer.content, intact) == [True, False]

    run_command(restore, path, "--replace", "--allow-missing-files")
    assert damaged.storage_name in capsys.readouterr().err
    assert prune_and_find_content(newer.content, intact, damaged) == [False, True, False]


def test_a_restore_is_undone_with_the_files_of_both_backups(objects, problem, path, settings, tmp_path):
    run_command(backup, path)
    newer = make_answer_file(problem).content
    run_command(restore, path, "--replace")
    (saved,) = Path(tmp_path, "backups").iterdir()
    assert list(list_file_members(saved)) == [f"files/{newer.storage_name}"]

    use_storage(settings)
    run_command(restore, saved, "--replace", "--files-from", path)
    assert all(default_storage.exists(stored.storage_name) for stored in [*objects, newer])
    assert AnswerFile.objects.count() == 3


def test_a_backup_without_content_is_restored_onto_the_storage_that_has_it(objects, path, settings):
    use_storage(settings)
    stored = make_answer_file(AnswerFile.objects.first().problem_instance).content
    AnswerFile.objects.exclude(content=stored).delete()
    archive.write_backup(path, includes_files=False)
    assert list_file_members(path) == {}
    run_command(restore, path, "--replace")
    assert prune_and_find_content(stored) == [True]
