from importlib import import_module

from django.apps import AppConfig, apps
from django.db.models.signals import post_migrate
from django.utils.module_loading import import_string


class SiteConfig(AppConfig):
    name = "bayes_practice"

    def ready(self) -> None:
        # Imported here instead of in the package's __init__, so that commands that do not need Celery start
        # quickly.
        import_module("bayes_practice.celery")
        receiver = import_string("bayes_practice.site_secrets.services.store_secrets_after_migrate")
        post_migrate.connect(receiver, sender=apps.get_app_config("practice"))
