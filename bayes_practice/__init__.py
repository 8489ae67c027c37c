"""The project package: settings, URLs, the Celery app, commands, the server and backups."""
