"""Uses a chat over HTTP, as its page does."""

import copy
import uuid

from django.db import connection
from django.test import Client
from django.urls import reverse

from sessions_app import record
from sessions_app.actions.conversation import chats
from sessions_app.actions.files import restore_previews
from sessions_app.models import Approval, Step, Workspace
from sessions_app.runner import turns
from tests.support.waiting import eventually


class Chat:
    def __init__(self, user, folder, model):
        workspace = Workspace.objects.get_or_create(owner=user, path=str(folder))[0] if folder else None
        self._session, self._model = chats.create(user, workspace), model
        self.id = self._session.pk
        self.client = _signed_in(user)

    @property
    def session(self):
        self._session.refresh_from_db()
        return self._session

    @property
    def version(self):
        return self.session.current_version()

    @property
    def turns(self):
        return list(self.version.path_turns())

    def url(self, name, *arguments):
        return reverse(name, args=[self.id, *arguments])

    def get(self, name, *arguments, **query):
        response = self.client.get(self.url(name, *arguments), query)
        assert response.status_code == 200, response.text
        return response.text

    def post(self, name, /, *arguments, **data):
        response = self.client.post(self.url(name, *arguments), data)
        assert response.status_code < 400, response.text
        return response

    def refusal(self, name, /, *arguments, **data):
        response = self.client.post(self.url(name, *arguments), data)
        assert response.status_code == 422, response.text
        return response.text

    def page(self):
        return self.get("chat")

    def whole_page(self):
        """With the frame and the sidebar, as a browser first gets it."""
        browser = Client(headers={"Host": "localhost"})
        browser.cookies = self.client.cookies
        return browser.get(self.url("chat")).text

    def start(self, text, **data):
        self.post("send", self.session.current_number, text=text, **{"token": uuid.uuid4()} | data)

    def wait(self, every=0.01):
        """Returns the last turn, once none is running."""
        # Building the query for each poll would take the interpreter away from the turn.
        running = self._session.turns.filter(state="running").values("pk").query.sql_with_params()
        with connection.cursor() as cursor:

            def is_idle():
                cursor.execute(*running)
                return not cursor.fetchall()

            eventually(is_idle, patience=120, every=every)
        return self._session.turns.order_by("seq").last()

    def send(self, text, **data):
        self.start(text, **data)
        return self.wait()

    def call(self, tool, /, **arguments):
        """Runs a turn in which the model makes this one call."""
        self._model.will_call(tool, **arguments)
        turn = self.send("Go ahead")
        assert turn.state == "completed", turn.error
        return turn.steps.filter(parent=None).exclude(tool=Step.THINK).earliest("pk")

    def begin_call(self, tool, /, **arguments):
        """Starts a turn in which the model makes this one call, for a test that answers its question."""
        self._model.will_call(tool, **arguments)
        self.start("Go ahead")

    def end_call(self):
        return self.wait().steps.filter(parent=None).exclude(tool=Step.THINK).earliest("pk")

    def call_unattended(self, tool, /, **arguments):
        """As `call`, in a turn in which nobody can be asked."""
        self._model.will_call(tool, **arguments)
        with record.locked(self.session):
            turns.open_turn(self._session, self.version, record.message("Go ahead"), attended=False)
        return self.end_call()

    def stop(self):
        self.post("stop")
        return self.wait()

    def set_mode(self, mode):
        self.post("set_mode", mode=mode)

    def approval(self):
        return eventually(Approval.objects.filter(step__turn__session=self.id, answer="").first)

    def answer(self, answer, instructions=""):
        self.post("answer", self.approval().pk, answer=answer, instructions=instructions)

    def step_body(self, step):
        response = self.client.get(reverse("step_body", args=[step.pk]))
        assert response.status_code == 200, response.text
        return response.text

    def rewind(self, turn, *, restore=None, **data):
        """`restore` names the files to tick; without it, the dialog is confirmed with nothing ticked."""
        self.post("rewind", self.session.current_number, turn.seq, **self._confirmed(turn, restore), **data)
        return self.version

    def edit(self, turn, text, *, restore=None):
        self.post("edit", self.session.current_number, turn.seq, text=text, **self._confirmed(turn, restore))
        return self.wait()

    def retry(self):
        self.post("retry", self.session.current_number)
        return self.wait()

    def branch(self, turn):
        self.post("branch", self.session.current_number, turn.seq)
        return self.opened(self._session.branches.latest("created"))

    def opened(self, session):
        """Another chat, in the same browser."""
        other = copy.copy(self)
        other._session = session
        other.id = session.pk
        return other

    def undo_restore(self):
        note = self.version.path_entries().filter(restore__isnull=False).last()
        return self.post("undo_restore", self.session.current_number, note.seq)

    def restore_preview(self, turn):
        return {item.name: item for item in restore_previews.at_message(self.version, turn).items}

    def _confirmed(self, turn, names):
        if names is None:
            return {"confirmed": ""}
        offer = self.restore_preview(turn)
        return {"confirmed": "", "restore": "on", "file": [offer[name].key for name in names]}

    def will_write(self, name, content):
        """Scripts a whole turn that reads the file, if it is there, and then writes it."""
        self._model.will_call_all(("read", {"file_path": name}), ("write", {"file_path": name, "content": content}))
        self._model.will_say("Written.")

    def write(self, name, content, prompt="Write it"):
        self.will_write(name, content)
        return self.send(prompt)


def as_seen_by(user, chat):
    seen = copy.copy(chat)
    seen.client = _signed_in(user)
    return seen


def shared_with(user, chat):
    chat.post("share", person=user.username)
    return as_seen_by(user, chat)


def _signed_in(user):
    client = Client(headers={"HX-Request": "true", "Host": "localhost"})
    client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    return client
