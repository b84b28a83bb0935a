"""Random work in one chat, judged by a model that knows only what the folder held when, and who touched what."""

import itertools
import os
import random
import time

import pytest

from review_app.models import Consent, Restore
from review_app.recording import retention
from review_app.restoring.git_moves import MAY_HOLD_FILES
from review_app.restoring.git_plan import FILES_STAY
from review_app.restoring.selection import Selection
from review_app.state import digest
from review_app.storage import copies
from sessions_app.actions.files import restores
from sessions_app.actions.rewinding import versions
from tests.support.git import git, state_of, with_identity
from tests.support.model_server import Call, Reply
from tests.support.restoring import CLOCK_STEP_SECONDS, contents, lose_the_runner, run, write
from tests.support.reviewing import commit, put
from tests.support.waiting import eventually

AGENTS_FILES = ["a", "b", "c", "d/e", "d/f"]
# Ignored ones, one past the size that cards keep, and one in a nested repository.
OTHER_FILES = ["data/g", "data/deep/h", "i.db", "large", "lib/j"]
PERSONS_FILES = ["a", "mine", "d/mine", "data/mine"]
IN_GIT = [
    "git add -A",
    "git add -A && git commit -qm {n}",
    "git commit -q --amend --allow-empty -m {n}",
    "git reset -q --hard HEAD~",
    "git reset -q --hard",
    "git checkout -q -- .",
    "git clean -qfdx",
    "git stash -qu",
    "git stash drop",
    "git stash pop",
    "git switch -qc branch{n}",
    "git switch -qf topic",
    "git checkout -qf --detach HEAD~",
    "git branch -D topic main",
    "git tag -f v1",
    "git tag -d v1",
    "git rm -qr --cached .",
    "git reflog expire --expire=now --all; git gc -q --prune=now",
    "git -C lib commit -qam {n}",
    "rm -rf .git",
    "rm -rf .git/objects/*",
    "rm -f .git/index .git/packed-refs",
    "rm -rf lib",
]
EVERYTHING_OF_ODAS = Selection(consents=[Consent.STEPS, Consent.COMMANDS])
MOVES = 22


class Session:
    def __init__(self, chat, model, folder, seed):
        self.chat, self.model, self.folder = chat, model, folder
        self.random = random.Random(seed)
        self.clock = itertools.count()
        self.at_message = {}
        """By a turn's id: when its prompt was first sent, and what the folder held then."""
        self.left_by = {1: self.now()}
        self.touched_at = {}
        """When the person last changed each file, or chose to leave it."""
        self.persons_texts = set()
        self.persons_latest = {}
        self.before_last_restore = None
        self.overwritten = set()
        self.git_before_last_restore = None
        self.persons_commits = set()
        self.moved_to = set()
        self.git_was_left = False
        """A commit or stash entry has stayed for the sake of the person's text, so git is no longer as it was."""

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
        self.persons_latest[name] = text
        self.before_last_restore = None

    def script_a_turn(self):
        for _ in range(self.random.randint(1, 3)):
            name = self.random.choice(AGENTS_FILES)
            calls = self.random.choice(
                [
                    [("read", {"file_path": name}), write(name, self.text("step"))],
                    [run(f"mkdir -p d; echo command {next(self.clock)} >> {name}")],
                    [run(f"rm -f {name}")],
                    [run(self.destructive_command())],
                    [run(self.destructive_command())],
                    [run(self.git_command())],
                    [run(self.git_command())],
                ]
            )
            print("   ", calls)
            meanwhile = [self.person_edits] if self.random.random() < 0.2 else []
            self.model.will(Reply(meanwhile, [Call(*call) for call in calls]))

    def destructive_command(self):
        one, other = self.random.sample([*AGENTS_FILES, *OTHER_FILES], 2)
        number = next(self.clock)
        self.moved_to.add(other)
        commands = [f"rm -rf {one.partition('/')[0]}", f"seq {number} 200 > {one}", f": > {one}", f"mv {one} {other}"]
        return self.random.choice([*commands, f"mv {one.partition('/')[0]} moved{number}"])

    def git_command(self):
        return self.random.choice(IN_GIT).format(n=next(self.clock))

    def person_commits(self):
        """On a branch of their own, and without touching the index or the files."""
        if git_states(self.folder)[0]:
            time.sleep(CLOCK_STEP_SECONDS)
            commit = git(self.folder, "commit-tree", "-m", self.text("person"), "HEAD^{tree}").strip()
            git(self.folder, "branch", f"mine/{commit}", commit)
            self.persons_commits.add(commit)
            self.before_last_restore = None

    def now(self):
        return next(self.clock), contents(self.folder), git_states(self.folder)

    def ended(self, turn, start):
        self.at_message[turn.pk] = start
        self.left_by[self.chat.version.number] = self.now()
        self.before_last_restore = None

    def send(self):
        start = self.now()
        self.script_a_turn()
        self.ended(self.chat.send(self.text("prompt")), start)

    def crash(self):
        start = self.now()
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
            print("    to turn", turn.number, "of", len(self.chat.turns))
            since, expected, expected_git = self.at_message[turn.pk]
            at = versions.point(self.chat.version, turn)
            self.check(lambda: versions.rewind(at, EVERYTHING_OF_ODAS), expected, since)
            self.check_git(expected_git)
            self.left_by[self.chat.version.number] = self.now()

    def use(self):
        version = self.chat.session.versions.get(number=self.random.choice(list(self.left_by)))
        print("    version", version.number, "from", self.chat.version.number)
        _, expected, expected_git = self.left_by[version.number]
        self.check(lambda: restores.use_files_of(version, EVERYTHING_OF_ODAS), expected, since=0)
        self.check_git(expected_git)

    def undo(self):
        restore = Restore.objects.last()
        if self.before_last_restore is not None and restore.can_undo:
            restores.undo(self.chat.version, restore)
            assert contents(self.folder) == self.before_last_restore
            assert git_states(self.folder) == self.git_before_last_restore or None in self.git_before_last_restore
            self.touched_at |= dict.fromkeys([file.name for file in restore.files.all()], next(self.clock))
            self.before_last_restore = None

    def check(self, restore, expected, since):
        before = contents(self.folder)
        self.git_before_last_restore = git_states(self.folder)
        restore()
        self.spare_renamed_files()
        after = contents(self.folder)
        for name in before.keys() | after.keys() | expected.keys():
            if self.touched_at.get(name, -1) < since:
                assert after.get(name) == expected.get(name), name
            else:
                self.touched_at[name] = next(self.clock)
            if before.get(name) != after.get(name) and name in before:
                self.overwritten.add(before[name])
                is_persons = before[name] in self.persons_texts and before[name] not in self.overwritten_by_oda(name)
                has_their_latest = name in after and after[name] == self.persons_latest.get(name)
                assert not is_persons or has_their_latest or before[name] in after.values(), name
        self.before_last_restore = before

    def spare_renamed_files(self):
        """A rename goes back whole or not at all, so the person's edit under one name holds the others too."""
        for file in Restore.objects.last().files.filter(written=False, git_part=""):
            if self.persons_texts and (file.bundle or file.name.startswith(("moved", *self.moved_to))):
                self.touched_at[file.name] = next(self.clock)

    def check_git(self, expected):
        report = Restore.objects.last().files.filter(written=False).exclude(git_part="")
        reasons = {file.name: file.reason for file in report}
        if self.persons_texts and {MAY_HOLD_FILES, FILES_STAY} & set(reasons.values()):
            self.git_was_left = True
        if self.git_was_left:
            return
        for state, wanted, before in zip(git_states(self.folder), expected, self.git_before_last_restore, strict=True):
            if wanted is None:
                continue
            assert state, reasons
            own = {f"refs/heads/mine/{commit} {commit}" for commit in self.persons_commits}
            refs, wanted_refs = (set(each["refs"].splitlines()) for each in (state, wanted))
            assert refs - own == wanted_refs - own, reasons
            assert refs >= wanted_refs | own & set((before or wanted)["refs"].splitlines()), reasons
            assert (state["head"], state["index"]) == (wanted["head"], wanted["index"]), reasons
            assert state["stash"] == wanted["stash"], reasons

    def overwritten_by_oda(self, name):
        """A text of the person's that a restore wrote is that restore's doing, and a later one may replace it."""
        written = Restore.objects.filter(files__name=name, files__written=True).values_list("files__target", flat=True)
        digests = {state.digest for state in written}
        return {text for text in self.persons_texts if digest(text.encode()) in digests}


def git_states(folder):
    """Of the repository and of the one inside it. One that git cannot read whole has None."""
    states = []
    for root in (folder, folder / "lib"):
        try:
            assert (root / ".git/HEAD").exists()
            states.append(state_of(root))
        except AssertionError:
            states.append(None)
    return states


@pytest.fixture
def lived_in(folder, settings):
    settings.ODA_COMPARE_BYTES = 300
    git(folder, "init", "-q", "lib")
    commit(folder / "lib", {"j": "nested"})
    (folder / ".git/info/exclude").write_text("data/\n*.db\n")
    for name in ("a", "b", "d/e"):
        commit(folder, {name: f"committed {name}"})
        git(folder, "branch", "-f", "topic", "HEAD~")
    git(folder, "tag", "v1")
    put(folder, {"b": "stashed"})
    git(folder, "stash")
    put(folder, {"c": "staged", "data/g": "g", "data/deep/h": "h", "i.db": "i", "large": "large\n" * 99})
    git(folder, "add", "c")
    for root in (folder, folder / "lib"):
        with_identity(root)
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("RESTORE_SEEDS", 4))))
def test_restores_reach_the_folder_as_it_was_spare_the_persons_edits_and_lose_no_bytes(chat, model, lived_in, seed):
    session = Session(chat, model, lived_in, seed)
    moves = {
        "send": 5,
        "retry": 2,
        "rewind": 3,
        "use": 2,
        "undo": 1,
        "person_edits": 1,
        "person_commits": 1,
        "crash": 1,
    }
    for move in ["send", "send", "rewind", *session.random.choices(list(moves), list(moves.values()), k=MOVES)]:
        print(move)  # For a failure's report, with the commands below.
        getattr(session, move)()
    retention.prune(days=0)
    assert session.overwritten
    overwritten = {digest(text.encode()) for text in session.overwritten}
    assert copies.present(chat.session.owner_id, overwritten) == overwritten
