"""The site's own settings, with the reference view added. No real site loads this."""

from bayes_practice.settings import *  # noqa: F403
from bayes_practice.settings import INSTALLED_APPS

INSTALLED_APPS = [*INSTALLED_APPS, "benchmarks.load"]
ROOT_URLCONF = "benchmarks.load.urls"
