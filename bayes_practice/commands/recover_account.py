"""Print a one-time link at which an account's holder chooses a new password."""

import argparse

import django
from django.conf import settings

from bayes_practice.exceptions import CommandFailedError
lazy from bayes_practice.site_secrets.services import verify_secret_key
lazy from courses.accounts.tokens import get_recovery_path
lazy from courses.models import User


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("login", help="the account's username or e-mail address")


def run_command(args: argparse.Namespace) -> int:
    django.setup()
    verify_secret_key(settings.SECRET_KEY)
    users = User.objects.find_by_login(args.login)
    if not users:
        raise CommandFailedError(f"no account has the username or e-mail address {args.login!r}")
    if len(users) > 1:
        usernames = ", ".join(user.username for user in users)
        raise CommandFailedError(
            f"several accounts have the address {args.login!r}; give one username: {usernames}"
        )
    [user] = users
    link_description = "this link" if settings.PUBLIC_URL else "the site's address followed by this path"
    print(f"Give {user} (username {user.username}) {link_description}. It works once, within three days.")
    print(settings.PUBLIC_URL + get_recovery_path(user))
    return 0
