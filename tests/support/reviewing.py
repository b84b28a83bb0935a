"""Turns that change files, and the addresses of what they changed."""

import re
from html import unescape

from django.urls import reverse

from review_app.diffs import ranges, renamed
from tests.support.git import commit_all
from tests.support.waiting import eventually


def words(html):
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", html)).split()).replace(" ,", ",")


def numbered(count, **changed):
    return "".join(f"{changed.get(f'n{number}', f'line {number}')}\n" for number in range(1, count + 1))


def put(folder, files):
    """A value of None deletes the file."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            (folder / name).unlink()
        else:
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def commit(folder, files):
    put(folder, files)
    commit_all(folder)


def turn_changing(chat, model, folder, files, answer="Done."):
    """A turn during which these files change, though not by a file step."""
    model.will_say(gate := model.gate(), answer)
    chat.start("Change some files")
    gate.wait()
    recorded = chat.turns[-1].change_set
    eventually(lambda: recorded.refresh_from_db() or recorded.coverage != "pending")
    put(folder, files)
    gate.open()
    return chat.wait()


def turn_editing(chat, model, name, *replacements):
    model.will_call("read", file_path=name)
    for old, new in replacements:
        model.will_call("edit", file_path=name, old_string=old, new_string=new)
    return chat.send(f"Edit {name}")


class Reviewed:
    """One file in the review of a run of turns."""

    def __init__(self, chat, name, *turns):
        self.chat = chat
        diffs = renamed.joined(ranges.combined([turn.change_set for turn in turns]))
        self.diff = next(diff for diff in diffs if diff.name == name)
        self.route = [chat.session.current_number, turns[0].seq, turns[-1].seq, self.diff.key]

    def get(self, name, **query):
        return self.chat.get(name, *self.route, **query)

    def post(self, name, **data):
        self.chat.post(name, *self.route, fingerprint=self.diff.fingerprint, **data)

    def refusal(self, name, **data):
        return self.chat.refusal(name, *self.route, **{"fingerprint": self.diff.fingerprint} | data)

    def notes(self):
        return self.chat.client.get(reverse("review_notes", args=[self.chat.id, *self.route]), {"origins": ""}).json()
