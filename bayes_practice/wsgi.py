"""The WSGI application. Importing it also connects to the broker and starts the web heartbeat."""

import os

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from granian.utils.proxies import wrap_wsgi_with_proxy_headers

from jobs.enums import QueueName
from jobs.notifications import notify_workers
lazy from grading.assignments.outages.heartbeat import start_heartbeat

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "bayes_practice.settings")
application = wrap_wsgi_with_proxy_headers(get_wsgi_application(), settings.TRUSTED_PROXIES)

# Connect to the broker now, so that the first job is not delayed.
notify_workers(QueueName.INTERACTIVE)
start_heartbeat()
