"""Random work in one chat, judged by a model that knows only what the folder held when, and who touched what."""

import itertools
import random
import time

import pytest

from review_app.models import Blob, Consent, Restore
from review_app.recording import retention
from review_app.restoring.selection import Selection
from review_app.state import digest
from sessions_app.actions.files import restores
from sessions_app.actions.rewinding import versions
from tests.support.model_server import Call, Reply
from tests.support.restoring import CLOCK_STEP_SECONDS, contents, lose_the_runner, run, write
from tests.support.waiting import eventually

AGENTS_FILES = ["a", "b", "c", "d/e", "d/f"]
PERSONS_FILES = ["a", "mine", "d/mine"]
EVERYTHING_OF_ODAS = Selection(consents=[Consent.STEPS, Consent.COMMANDS])
MOVES = 22


class Session:
    def __init__(self, chat, model, folder, seed):
        self.chat, self.model, self.folder = chat, model, folder
        self.random = random.Random(seed)
        self.clock = itertools.count()
        self.at_message = {}
        """By a turn's id: when its prompt was first sent, and what the folder held then."""
        self.left_by = {1: contents(folder)}
        self.touched_at = {}
        """When the person last changed each file, or chose to leave it."""
        self.persons_texts = set()
        self.before_last_restore = None
        self.overwritten = set()

    def text(self, author):
        return f"{author} {next(self.clock)}\n"

    def person_edits(self):
        name = self.random.choice(PERSONS_FILES)
        text = self.text("person")
        time.sleep(CLOCK_STEP_SECONDS)
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_text(text)
        self.touched_at[name] = next(self.clock)
        self.persons_texts.add(text)
        self.before_last_restore = None

    def script_a_turn(self):
        for _ in range(self.random.randint(1, 3)):
            name = self.random.choice(AGENTS_FILES)
            calls = self.random.choice(
                [
                    [("read", {"file_path": name}), write(name, self.text("step"))],
                    [run(f"mkdir -p d; echo command {next(self.clock)} >> {name}")],
                    [run(f"rm -f {name}")],
                ]
            )
            meanwhile = [self.person_edits] if self.random.random() < 0.2 else []
            self.model.will(Reply(meanwhile, [Call(*call) for call in calls]))

    def ended(self, turn, start):
        self.at_message[turn.pk] = start
        self.left_by[self.chat.version.number] = contents(self.folder)
        self.before_last_restore = None

    def send(self):
        start = next(self.clock), contents(self.folder)
        self.script_a_turn()
        self.ended(self.chat.send(self.text("prompt")), start)

    def crash(self):
        start = next(self.clock), contents(self.folder)
        text = self.text("crashed")
        self.model.will_call_all(run(f"printf '{text}' > b; sleep 60"))
        self.chat.start(self.text("prompt"))
        eventually(lambda: contents(self.folder).get("b") == text)
        self.ended(lose_the_runner(self.chat), start)

    def retry(self):
        if self.chat.turns:
            start = self.at_message[self.chat.turns[-1].pk]
            self.script_a_turn()
            self.ended(self.chat.retry(), start)

    def rewind(self):
        if self.chat.turns:
            turn = self.random.choice(self.chat.turns)
            since, expected = self.at_message[turn.pk]
            at = versions.point(self.chat.version, turn)
            self.check(lambda: versions.rewind(at, EVERYTHING_OF_ODAS), expected, since)
            self.left_by[self.chat.version.number] = contents(self.folder)

    def use(self):
        version = self.chat.session.versions.get(number=self.random.choice(list(self.left_by)))
        self.check(lambda: restores.use_files_of(version, EVERYTHING_OF_ODAS), self.left_by[version.number], since=0)

    def undo(self):
        restore = Restore.objects.last()
        if self.before_last_restore is not None and restore.can_undo:
            restores.undo(self.chat.version, restore)
            assert contents(self.folder) == self.before_last_restore
            self.touched_at |= dict.fromkeys([file.name for file in restore.files.all()], next(self.clock))
            self.before_last_restore = None

    def check(self, restore, expected, since):
        before = contents(self.folder)
        restore()
        after = contents(self.folder)
        for name in before.keys() | after.keys() | expected.keys():
            if self.touched_at.get(name, -1) < since:
                assert after.get(name) == expected.get(name), name
            else:
                self.touched_at[name] = next(self.clock)
            if before.get(name) != after.get(name) and name in before:
                self.overwritten.add(before[name])
                is_persons = before[name] in self.persons_texts and before[name] not in self.overwritten_by_oda(name)
                assert not is_persons, name
        self.before_last_restore = before

    def overwritten_by_oda(self, name):
        """A text of the person's that a restore wrote is that restore's doing, and a later one may replace it."""
        written = Restore.objects.filter(files__name=name, files__written=True).values_list("files__target", flat=True)
        digests = {state.digest for state in written}
        return {text for text in self.persons_texts if digest(text.encode()) in digests}


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 2])
def test_restores_reach_the_folder_as_it_was_spare_the_persons_edits_and_lose_no_bytes(chat, model, folder, seed):
    session = Session(chat, model, folder, seed)
    moves = {"send": 5, "retry": 2, "rewind": 3, "use": 2, "undo": 1, "person_edits": 1, "crash": 1}
    for move in ["send", "send", "rewind", *session.random.choices(list(moves), list(moves.values()), k=MOVES)]:
        getattr(session, move)()
    retention.prune(days=0)
    assert session.overwritten
    assert {digest(text.encode()) for text in session.overwritten} <= set(Blob.objects.values_list("digest", flat=True))
