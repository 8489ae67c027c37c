"""Run only the web server, as one machine of several."""

import argparse

from bayes_practice.server import launch
from bayes_practice.server.supervisor import Supervisor


def add_arguments(parser: argparse.ArgumentParser) -> None:
    launch.add_web_arguments(parser)


def run_command(args: argparse.Namespace) -> int:
    launch.prepare_to_listen(args.host, args.port)
    launch.prepare_site()
    with Supervisor() as supervisor:
        launch.start_web_server(supervisor, args)
        supervisor.watch_children()
    return 0
