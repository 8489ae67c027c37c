"""Show the secret with which print and export draw graded numbers on another computer."""

import argparse

from bayes_practice import environment
from bayes_practice.exceptions import CommandFailedError
from bayes_practice.site_secrets.offline_partition import find_graded_partition


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The command has no options."""


def run_command(args: argparse.Namespace) -> int:
    partition = find_graded_partition()
    if partition is None:
        raise CommandFailedError(
            f"There is no site. Is {environment.get_data_directory()} the right data directory?"
        )
    print(partition.secret)
    return 0
