"""Run the site: bring the database up to date, then keep the web server and the workers running."""

import argparse

from django.core.management import call_command

from bayes_practice.server import launch
from bayes_practice.server.supervisor import Supervisor


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--demo", action="store_true", help="add a sample course and print its passwords")
    launch.add_web_arguments(parser)
    launch.add_worker_arguments(parser)


def run_command(args: argparse.Namespace) -> int:
    launch.prepare_to_listen(args.host, args.port)
    launch.prepare_site()
    if args.demo:
        call_command("demo")
    with Supervisor() as supervisor:
        launch.start_web_server(supervisor, args)
        launch.start_workers(supervisor, args)
        supervisor.watch_children()
    return 0
