"""Real `oda` processes. They inherit the test's data folder, and so share its database."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

from tests.support import forking

MANAGE = Path(__file__).parents[2] / "manage.py"


def oda_command(*arguments):
    return [sys.executable, str(MANAGE), *map(str, arguments)]


def oda_environment(**more):
    from django.conf import settings
    from django.db import connection

    environment = dict(os.environ)
    if settings.ODA_DATABASE_URL:
        test_database = urlsplit(settings.ODA_DATABASE_URL)._replace(path=connection.settings_dict["NAME"])
        environment["ODA_DATABASE_URL"] = test_database.geturl()
    return environment | more


def oda(*arguments, cwd=None, text=True, **environment):
    """Runs a command to its end, in a process of its own."""
    return forking.run(MANAGE, list(map(str, arguments)), oda_environment(**environment), cwd=cwd, text=text)


class Server:
    def __init__(self, *arguments, port=0, **environment):
        self._arguments, self._environment, self.port = arguments, oda_environment(**environment), port
        self._log = tempfile.TemporaryFile("w+")  # noqa: SIM115
        self.start()

    def start(self):
        """After a stop, on the same port."""
        command = oda_command("serve", *self._arguments, "--no-browser", "--port", self.port)
        self.process = subprocess.Popen(
            command, env=self._environment, stdout=subprocess.PIPE, stderr=self._log, text=True
        )
        line = self.process.stdout.readline()
        assert line.startswith("Open "), self.take_log()
        self.link = line.split()[1]
        self.port = urlsplit(self.link).port
        self.url = f"http://127.0.0.1:{self.port}"

    def stop(self, *, kill=False):
        self.process.kill() if kill else self.process.terminate()
        self.process.wait(30)
        self.process.stdout.close()

    def take_log(self):
        self._log.seek(0)
        text = self._log.read()
        self._log.seek(0)
        self._log.truncate()
        return text

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.stop()
        self._log.close()
