"""A real server, the scripted model and Chromium, around a scratch data folder that this process shares."""

import os
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import django
from django.core.management import call_command
from playwright.sync_api import sync_playwright

from tests.support.git import commit_all, git
from tests.support.model_server import ScriptedModel
from tests.support.programs import require_program
from tests.support.server import Server


def set_up_django():
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"  # Playwright keeps an event loop in this thread.
    django.setup()
    from oda_site.bootstrap import prepare_database

    prepare_database()
    call_command("migrate", verbosity=0, skip_checks=True)  # For PostgreSQL, which Oda does not set up by itself.


def milliseconds(work, *arguments, **options):
    started = time.perf_counter()
    work(*arguments, **options)
    return round((time.perf_counter() - started) * 1000, 1)


def new_repository():
    from django.conf import settings

    folder = Path(tempfile.mkdtemp(dir=settings.SCRATCH))
    git(folder, "init", "-q")
    (folder / "README.md").write_text("".join(f"Line {number} of the file.\n" for number in range(10)))
    commit_all(folder)
    return folder


def new_chat(model, folder=None):
    from django.contrib.auth.models import User

    from tests.support.chat import Chat

    return Chat(User.objects.get(username="owner"), folder or new_repository(), model)


@contextmanager
def serving():
    """Yields the model, the server and a signed-in tab."""
    set_up_django()
    with ScriptedModel() as model, Server(**model.environment) as server, sync_playwright() as playwright:
        from django.conf import settings

        vars(settings).update(model.environment)
        browser = playwright.chromium.launch(
            executable_path=require_program("chromium", "chromium-browser", "google-chrome")
        )
        page = browser.new_context(viewport={"width": 1440, "height": 900}).new_page()
        page.goto(server.link)
        yield model, server, page
        browser.close()
        model.shutdown()


def open_chat(page, server, chat):
    page.goto(server.url + chat.url("chat"))
    page.locator("[data-live]").wait_for()
