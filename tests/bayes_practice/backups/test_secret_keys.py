"""A missing, wrong or rotated secret key never moves the partition into practice and graded variants."""

import hmac
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.db import connection
from django.urls import reverse

from bayes_engine import VariantPartition
from bayes_practice.site_secrets.secret_key import generate_rotated_key
from bayes_practice.site_secrets.services import replace_signing_key, verify_secret_key
from courses.accounts.tokens import find_account_to_recover, get_recovery_path
from exports.pdf.manifest import read_manifest
from practice.models import SiteSecrets, load_problem_version
from practice.services import draw_issued_variants, save_issued_variants
from tests.factories import make_client
from tests.live.site import Site
from tests.practice.authoring.samples import create_published_problem

RELEASE = Path(__file__).with_name("releases") / "0.1.0.zip"
RELEASE_KEY = zipfile.Path(RELEASE, "secret-key").read_text()
RELEASE_PARTITION = hmac.digest(RELEASE_KEY.encode(), b"pools", "sha256").hex()

PRINT_PARTITION = "from practice import selectors; print(selectors.get_variant_partition(graded=True).secret)"
PRINT_OFFLINE_PARTITION = """
import sys
from bayes_practice.site_secrets.offline_partition import find_graded_partition
print(find_graded_partition().secret)
assert "django.db" not in sys.modules
"""
LOAD_WITHOUT_UPGRADING = f"""
import zipfile
from bayes_practice.backups.archive import read_manifest, replace_rows
from bayes_practice.backups.schema import Schema
with zipfile.ZipFile({str(RELEASE)!r}) as archive:
    Schema().apply_migrations(read_manifest(archive).migrations)
    replace_rows(archive)
"""
UPGRADE = "from bayes_practice.backups.upgrade import upgrade_database; upgrade_database()"


def create_release_site(site):
    """Give `site` the database and the key of release 0.1.0, not yet upgraded."""
    if "BAYES_PRACTICE_SECRET_KEY" not in site.env:
        site.data_directory.mkdir()
        (site.data_directory / "secret-key").write_text(RELEASE_KEY)
    site.run_python(LOAD_WITHOUT_UPGRADING)


def assert_partition(site, expected=RELEASE_PARTITION):
    assert site.run_python(f"{UPGRADE}; {PRINT_PARTITION}").strip() == expected
    offline = subprocess.check_output(
        [sys.executable, "-c", PRINT_OFFLINE_PARTITION], env=site.env, text=True
    )
    assert offline.strip() == expected


def assert_refused(site, arguments, *phrases):
    process = site.start_command(*arguments)
    assert process.wait(120) == 1, arguments
    for phrase in phrases:
        assert phrase in site.log.rpartition("bayes-practice: ")[2], arguments
    assert "Traceback" not in site.log


@pytest.fixture
def print_arguments(tmp_path):
    (tmp_path / "set.toml").write_text('title = "Exam"\nproblems = ["beta-mean"]')
    return ["print", tmp_path / "set.toml", "--versions", 8, "--out", tmp_path / "papers"]


@pytest.mark.slow
def test_every_command_refuses_a_bad_key_file_until_it_is_rotated(new_site, tmp_path, print_arguments):
    new_site.run_command("restore", RELEASE)
    key_file = new_site.data_directory / "secret-key"
    commands = [
        ["serve", "--port", new_site.port],
        ["backup"],
        print_arguments,
        ["export", tmp_path / "set.toml", "--to", "moodle", "--out", tmp_path / "quiz.xml"],
    ]
    for content, message in [("x", "does not match"), ("\n", "is empty"), (None, "is missing")]:
        key_file.unlink()
        if content:
            key_file.write_text(content)
        for arguments in commands:
            assert_refused(new_site, arguments, message, "bayes-practice rotate-key")
    assert not key_file.exists()
    assert {path.name for path in tmp_path.iterdir()} == {"data", "set.toml"}

    new_site.run_command("rotate-key")
    assert key_file.stat().st_mode & 0o777 == 0o600
    assert_partition(new_site)


@pytest.mark.slow
def test_a_key_that_was_changed_before_the_upgrade_is_refused(new_site, print_arguments):
    create_release_site(new_site)
    key_file = new_site.data_directory / "secret-key"
    key_file.write_text("changed before the upgrade")
    assert_refused(new_site, ["worker"], "stored variants")
    assert_refused(new_site, ["rotate-key"], "stored variants")
    assert_refused(new_site, print_arguments, "has not been upgraded")
    key_file.unlink()
    assert_refused(new_site, ["rotate-key"], "--accept-new-partition")
    assert not list(new_site.data_directory.glob("backups/*"))

    key_file.write_text(RELEASE_KEY)
    new_site.run_command("rotate-key")
    assert key_file.read_text() != RELEASE_KEY
    assert_partition(new_site)
    (before_upgrade,) = new_site.data_directory.glob("backups/*before-upgrade.zip")
    assert zipfile.Path(before_upgrade, "secret-key").read_text() == RELEASE_KEY


@pytest.mark.slow
def test_a_site_that_lost_its_key_before_the_upgrade_can_accept_a_new_partition(new_site):
    create_release_site(new_site)
    (new_site.data_directory / "secret-key").unlink()
    new_site.run_command("rotate-key", "--accept-new-partition")
    partition = new_site.run_command("partition-secret").stdout.strip()
    assert partition != RELEASE_PARTITION
    new_site.run_command("rotate-key", "--accept-new-partition")
    assert_partition(new_site, partition)


@pytest.mark.slow
def test_the_partition_survives_an_upgrade_a_rotation_and_a_move_from_postgresql(
    postgres, new_site, tmp_path
):
    with Site(tmp_path / "first", DATABASE_URL=postgres.url, SECRET_KEY=RELEASE_KEY) as site:
        create_release_site(site)
        assert_partition(site)
        (before_upgrade,) = site.data_directory.glob("backups/*before-upgrade.zip")
        site.run_command("backup", tmp_path / "before-rotation.zip")

        rotated_key = site.run_command("rotate-key").stdout.strip()
        assert_refused(site, ["worker"], "does not match")
        site.env["BAYES_PRACTICE_SECRET_KEY"] = rotated_key
        assert_partition(site)

        site.run_command("restore", tmp_path / "before-rotation.zip", "--replace")
        assert_partition(site)
        site.run_command("backup", tmp_path / "after-rotation.zip")

    new_site.run_command("restore", tmp_path / "after-rotation.zip")
    assert (new_site.data_directory / "secret-key").read_text() == rotated_key
    assert_partition(new_site)
    with Site(tmp_path / "second", SECRET_KEY=rotated_key) as site:
        site.run_command("restore", before_upgrade)
        assert_partition(site)


@pytest.mark.slow
def test_a_restore_does_not_bring_back_a_retired_key(new_site, tmp_path):
    new_site.run_command("restore", RELEASE)
    new_site.run_command("rotate-key")
    new_site.run_command("backup", tmp_path / "site.zip")
    new_site.run_command("rotate-key")
    latest_key = (new_site.data_directory / "secret-key").read_text()
    new_site.run_command("restore", tmp_path / "site.zip", "--replace")
    assert (new_site.data_directory / "secret-key").read_text() == latest_key
    assert_partition(new_site)


@pytest.mark.slow
def test_away_from_the_site_a_rotated_key_needs_the_partition_secret(tmp_path, print_arguments):
    with Site(tmp_path / "laptop", SECRET_KEY=generate_rotated_key()) as site:
        assert_refused(site, print_arguments, "BAYES_PRACTICE_PARTITION_SECRET")
        site.env["BAYES_PRACTICE_PARTITION_SECRET"] = RELEASE_PARTITION[:-1]
        assert_refused(site, print_arguments, "64 hexadecimal digits")
        site.env["BAYES_PRACTICE_PARTITION_SECRET"] = RELEASE_PARTITION
        site.run_command(*print_arguments)
    variants = [paper.questions[0].variant for paper in read_manifest(tmp_path / "papers/manifest.json")[2]]
    assert [
        VariantPartition(RELEASE_PARTITION, True).contains_variant(variant.problem, variant.scope)
        for variant in variants
    ] == [True] * 8


@pytest.mark.slow
def test_rotating_where_there_is_no_site_does_not_prevent_a_first_start(new_site):
    assert_refused(new_site, ["rotate-key"], "no site")
    new_site.run_python(UPGRADE)
    assert len((new_site.data_directory / "secret-key").read_text()) > 50


def test_the_key_is_verified_against_a_course_problem_before_the_attachments_table_exists(
    instructor, settings
):
    version = create_published_problem(instructor).published
    for _ in range(40):
        save_issued_variants(draw_issued_variants(version, graded=True))
    SiteSecrets.objects.all().delete()
    load_problem_version.cache_clear()
    with connection.cursor() as cursor:
        cursor.execute("ALTER TABLE practice_versionattachment RENAME TO practice_absent")
    verify_secret_key(settings.SECRET_KEY)
    with pytest.raises(ImproperlyConfigured, match="stored variants"):
        verify_secret_key("another key")


def test_health_fails_in_a_process_that_has_a_retired_key(db, client, settings):
    assert client.get("/health").status_code == 200
    settings.SECRET_KEY = "retired"
    response = client.get("/health")
    assert (response.status_code, json.loads(response.content)) == (
        503,
        {"database": True, "secret_key": False},
    )


def test_rotation_ends_sessions_and_recovery_links(student, settings):
    client = make_client(student)
    student.user.refresh_from_db()
    token = get_recovery_path(student.user).strip("/").rpartition("/")[2]
    assert find_account_to_recover(student.user_id, token) == student.user
    assert client.get(reverse("courses:list")).status_code == 200

    replace_signing_key("rotated")
    settings.SECRET_KEY = "rotated"
    assert client.get("/health").status_code == 200
    assert client.get(reverse("courses:list")).status_code == 302
    assert find_account_to_recover(student.user_id, token) is None


def test_the_partition_variable_overrules_a_local_trial_site(new_site):
    new_site.run_python(UPGRADE)
    new_site.env["BAYES_PRACTICE_PARTITION_SECRET"] = RELEASE_PARTITION
    offline = subprocess.check_output([sys.executable, "-c", PRINT_OFFLINE_PARTITION], env=new_site.env)
    assert offline.decode().strip() == RELEASE_PARTITION


def test_recover_account_refuses_a_retired_key(new_site):
    new_site.run_python(UPGRADE)
    new_site.env["BAYES_PRACTICE_SECRET_KEY"] = "another" * 10
    assert "secret key" in new_site.run_command("recover-account", "anyone", check=False).stderr.lower()
