"""Random work, edits by hand, cuts, switches, undos and prunes: the past never changes, and nothing is lost."""

import itertools
import random

import pytest

from review_app.recording import retention

NAMES = ["a.txt", "b.txt", "sub/c.txt"]


class Walk:
    def __init__(self, chat, folder, seed):
        self.chat, self.folder, self.random = chat, folder, random.Random(seed)
        self.counter = itertools.count()
        self.pasts = {}
        self.by_hand = set()
        self.restored = {}

    def disk(self):
        return {name: (self.folder / name).read_bytes() for name in NAMES if (self.folder / name).exists()}

    def script_a_write(self):
        name = self.random.choice(NAMES)
        self.chat.will_write(name, f"by Oda {next(self.counter)}\r\n")
        return name

    def file_step(self):
        self.script_a_write()
        self.chat.send("Write")

    def edit_by_hand(self):
        path, content = self.folder / self.random.choice(NAMES), f"by hand {next(self.counter)}".encode()
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content)
        self.by_hand.add(content)

    def cut(self):
        if not self.chat.turns:
            return
        turn, before = self.random.choice(self.chat.turns), self.disk()
        offer = {name: item for name, item in self.chat.restore_preview(turn).items() if item.action}
        asked = {name for name, item in offer.items() if not item.ticked and self.random.random() < 0.3}
        ticked = asked | {name for name, item in offer.items() if item.ticked}
        if self.random.random() < 0.5:
            self.chat.rewind(turn, restore=ticked)
        else:
            self.chat.edit(turn, "Edited", restore=ticked)
        after = self.disk()
        written = {name for name in NAMES if before.get(name) != after.get(name)}
        assert written <= ticked
        assert {name for name in written if before.get(name) in self.by_hand} <= asked | self.restored_by_oda(before)
        self.restored = after
        if written and self.random.random() < 0.5:
            self.prune()
            self.chat.undo_restore()
            assert self.disk() == before

    def restored_by_oda(self, disk):
        """A person's bytes that a restore put back are in the journal, so a later restore may move on from them."""
        return {name for name, content in disk.items() if self.restored.get(name) == content}

    def retry(self):
        if self.chat.turns:
            before, name = self.disk(), self.script_a_write()
            self.chat.retry()
            assert self.disk() | {name: None} == before | {name: None}

    def switch(self):
        before = self.disk()
        self.chat.post("switch", self.random.randint(1, self.chat.session.version_count))
        self.chat.page()
        assert self.disk() == before

    def prune(self):
        before = self.disk()
        retention.prune(turns=self.random.choice([1, 3, 100]))
        assert self.disk() == before

    def check_that_no_past_changed(self):
        for version in self.chat.session.versions.all():
            path = list(version.path_entries().values_list("seq", "type", "text", "data"))
            past = self.pasts.get(version.number, [])
            assert path[: len(past)] == past
            self.pasts[version.number] = path


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_no_past_changes_and_no_bytes_of_a_persons_are_lost(chat, folder, seed):
    walk = Walk(chat, folder, seed)
    moves = [walk.file_step] * 4 + [walk.edit_by_hand, walk.cut] * 3 + [walk.retry, walk.switch, walk.prune]
    for _ in range(40):
        walk.random.choice(moves)()
        walk.check_that_no_past_changed()
    assert chat.session.version_count > 3
