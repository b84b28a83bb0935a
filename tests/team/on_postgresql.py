"""Runs pytest on a PostgreSQL of its own: `python -m tests.team.on_postgresql [PYTEST ARGUMENTS]`."""

import os
import subprocess
import sys

from tests.team.services import PostgreSQL

if __name__ == "__main__":
    with PostgreSQL() as postgresql:
        postgresql.start()
        environment = os.environ | {"TEST_DATABASE_URL": postgresql.new_database()}
        sys.exit(subprocess.call([sys.executable, "-m", "pytest", *sys.argv[1:]], env=environment))
