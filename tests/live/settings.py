"""The settings of a server that shares the tests' database: it knows their passwords and job handlers."""

from bayes_practice.settings import *  # noqa: F403
from bayes_practice.settings import INSTALLED_APPS

INSTALLED_APPS = [*INSTALLED_APPS, "tests.jobs.samples"]
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
