"""Verifies the secret key against the database, and stores the partition secret there."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import islice

from django.conf import settings
from django.contrib.sessions.models import Session
from django.core.exceptions import ImproperlyConfigured
from django.db import connection, transaction

from bayes_engine import Problem, ProblemError, VariantPartition, parse_problem
from bayes_engine.formulas.values import from_plain
from bayes_practice.site_secrets.secret_key import (
    calculate_fingerprint,
    check_fingerprint,
    describe_key_source,
)
from practice.models import IssuedVariant, ProblemVersion, SiteSecrets
from practice.selectors import get_variant_partition

MAX_SCANNED_VARIANTS = 5000
MAX_SAMPLED_VARIANTS = 200
# The right key puts no variant in the other partition, and a wrong key about half of them.
MAX_MISMATCH_RATE = 0.1


def find_site_secrets() -> SiteSecrets | None:
    """Return the stored secrets, or None if the database is empty or still has the schema of 0.1.0."""
    return SiteSecrets.objects.first() if _has_table(SiteSecrets._meta.db_table) else None


def verify_secret_key(key: str) -> None:
    """Raise ImproperlyConfigured if `key` is not this site's. The database may have any older schema."""
    if stored := find_site_secrets():
        check_fingerprint(key, stored.signing_key_fingerprint)
    elif _has_table(IssuedVariant._meta.db_table):
        matches = list(islice(_compare_latest_variants(key), MAX_SAMPLED_VARIANTS))
        if matches.count(False) > MAX_MISMATCH_RATE * len(matches):
            raise ImproperlyConfigured(
                f"The secret key in {describe_key_source()} is not the one that this site has used: it would "
                f"move {matches.count(False)} of its latest {len(matches)} stored variants between practice "
                "and graded work. Put the earlier key back. Every backup holds a copy, in its file "
                "secret-key. If it is lost, run `bayes-practice rotate-key --accept-new-partition`."
            )


def store_site_secrets(key: str) -> None:
    """Derive the partition secret from `key`, unless the database already has one."""
    SiteSecrets.objects.get_or_create(
        pk=1,
        defaults={
            "partition_secret": VariantPartition.from_site_key(key, is_graded=True).secret,
            "signing_key_fingerprint": calculate_fingerprint(key),
        },
    )


def store_secrets_after_migrate(**signal_arguments: object) -> None:
    """Receive `post_migrate`, which Django's own `migrate` and `flush` commands send."""
    if _has_table(SiteSecrets._meta.db_table):
        verify_secret_key(settings.SECRET_KEY)
        store_site_secrets(settings.SECRET_KEY)


def store_fingerprint(key: str) -> None:
    SiteSecrets.objects.update(signing_key_fingerprint=calculate_fingerprint(key))


@transaction.atomic
def replace_signing_key(key: str) -> None:
    """Store the fingerprint of `key`, so that no other key is accepted, and delete all sessions."""
    store_fingerprint(key)
    Session.objects.all().delete()


def has_current_secrets() -> bool:
    """Return False if a rotation or a restore has changed either secret since this process loaded it."""
    stored = SiteSecrets.objects.first()
    return stored is None or (
        stored.signing_key_fingerprint == calculate_fingerprint(settings.SECRET_KEY)
        and stored.partition_secret == get_variant_partition(graded=True).secret
    )


def _compare_latest_variants(key: str) -> Iterator[bool]:
    """Yield, newest first, whether `key` puts each partitioned variant where it was issued."""
    partitions = {graded: VariantPartition.from_site_key(key, is_graded=graded) for graded in (False, True)}
    # A regrade may have changed the parameters that decide the partition.
    rows = IssuedVariant.objects.filter(revision=0).order_by("-issued_at")
    load_problem = cache(_load_problem_without_files)
    for version_id, params, graded in rows.values_list("version", "params", "graded")[:MAX_SCANNED_VARIANTS]:
        with suppress(ProblemError):
            problem = load_problem(version_id)
            scope = {name: from_plain(value) for name, value in params.items()}
            is_expected = partitions[graded].contains_variant(problem, scope)
            # Release 0.1.0 partitioned only numeric problems. An unpartitioned variant is in both partitions.
            if problem.answer_type.is_numeric and is_expected != partitions[not graded].contains_variant(
                problem, scope
            ):
                yield is_expected


def _load_problem_without_files(digest: str) -> Problem:
    """`load_problem_version` queries the attachments table, which the schema of 0.1.0 lacks."""
    return parse_problem(*ProblemVersion.objects.values_list("source", "slug").get(digest=digest))


def _has_table(name: str) -> bool:
    return name in connection.introspection.table_names()
