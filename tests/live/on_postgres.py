"""`./run test --postgres`: the tests that use the database, on throwaway PostgreSQL and Redis servers."""

import os
import subprocess
import sys

from tests.live.services import NotInstalledError, Postgres, Redis


def main(arguments: list[str]) -> int:
    with Postgres() as postgres, Redis() as redis:
        urls = {"BAYES_PRACTICE_TEST_DATABASE_URL": postgres.url, "BAYES_PRACTICE_TEST_BROKER_URL": redis.url}
        command = [sys.executable, "-m", "pytest", "--database-only", *arguments]
        return subprocess.call(command, env=os.environ | urls)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except NotInstalledError as missing:
        sys.exit(str(missing))
