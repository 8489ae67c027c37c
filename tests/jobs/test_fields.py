import json

import pytest
from django.apps import apps
from django.db import connection, models

from jobs.fields import FormatVersionError, VersionedJSONField
from jobs.models import Job

pytestmark = pytest.mark.django_db

VALUES = [{"course": 7}, {}, [1, [2]], [], "text", "7", 0, False]


def read_stored_result():
    with connection.cursor() as cursor:
        cursor.execute("SELECT result FROM jobs_job")
        (stored,) = cursor.fetchone()
    return stored and json.loads(stored)


def write_stored_result(value):
    with connection.cursor() as cursor:
        cursor.execute("UPDATE jobs_job SET result = %s", [json.dumps(value)])


@pytest.fixture
def job():
    return Job.objects.create(name="sample", queue_name="bulk")


@pytest.mark.parametrize("value", VALUES)
@pytest.mark.parametrize(
    "save",
    [
        lambda job: job.save(),
        lambda job: Job.objects.update(result=job.result),
        lambda job: Job.objects.bulk_update([job], ["result"]),
    ],
    ids=["save", "update", "bulk_update"],
)
def test_a_value_is_stored_with_its_version_and_loaded_without(job, save, value):
    job.result = value
    save(job)
    assert read_stored_result() == {"$format": 1, **(value if isinstance(value, dict) else {"$value": value})}
    assert job.result == Job.objects.get().result == value
    assert Job.objects.values_list("result", flat=True).get() == value


def test_none_is_stored_as_null(job):
    assert read_stored_result() is None
    assert Job.objects.get(result__isnull=True).result is None


@pytest.mark.parametrize("value", VALUES)
def test_a_value_without_a_version_is_version_1(job, value):
    write_stored_result(value)
    assert Job.objects.get().result == value


def test_a_newer_version_is_refused_with_the_name_of_the_field(job):
    write_stored_result({"$format": 2, "course": 7})
    with pytest.raises(FormatVersionError, match=r"jobs\.Job\.result .* version 2, but .* reads version 1"):
        Job.objects.get()


def test_lookups_use_the_keys_of_the_value(job):
    Job.objects.update(payload={"course": 7, "set": {"title": "A"}})
    jobs = Job.objects.filter(payload__course=7, payload__has_key="set", payload__set={"title": "A"})
    assert jobs.values_list("payload__course", "payload__set").get() == (7, {"title": "A"})


def test_every_json_field_is_versioned():
    fields = [field for model in apps.get_models() for field in model._meta.concrete_fields]
    assert {type(field) for field in fields if isinstance(field, models.JSONField)} == {VersionedJSONField}
