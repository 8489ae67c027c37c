"""Run only the background workers, as one machine of several."""

import argparse

from bayes_practice.server import launch
from bayes_practice.server.supervisor import Supervisor


def add_arguments(parser: argparse.ArgumentParser) -> None:
    launch.add_worker_arguments(parser)


def run_command(args: argparse.Namespace) -> int:
    launch.prepare_site()
    with Supervisor() as supervisor:
        launch.start_workers(supervisor, args)
        supervisor.watch_children()
    return 0
