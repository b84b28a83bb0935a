"""Which of a plan's files the person chose, by ticking files and whole folders.

A dialog shows a few rows, however many files there are. A row is a file, or a folder that stands for all the files
of one section below it. Of the rows that the person saw, the nearest to a file decides for it.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from review_app.models import Consent
from review_app.restoring.items import Group, RestoreItem, file_part
from review_app.state import digest

# Up to here a list is easier to read than its folders.
FLAT_FILES = 12
ROWS = 30
# What may be the person's own edit comes first.
SECTION_ORDER = (Consent.SLOW, Consent.STEPS, Consent.COMMANDS, Consent.EACH, Consent.IMPOSSIBLE)


@dataclass(frozen=True)
class Folder:
    """The files below one folder that are in the same group, and need the same consent."""

    group: Group
    consent: Consent
    prefix: str
    """Its name with a closing slash, or nothing for the whole section."""
    items: list[RestoreItem]

    @property
    def place(self) -> str:
        """Names it in any plan for the same restore."""
        return "f" + digest(f"{self.group} {self.consent} {self.prefix}".encode())[:31]

    @property
    def key(self) -> str:
        # A file that changes meanwhile leaves the other sections by itself. Here it could only be told by its hash.
        seen = [item.key for item in self.items] if self.consent == Consent.EACH else []
        return f"{self.place}-{digest(' '.join(seen).encode())[:32]}"

    @property
    def file_count(self) -> int:
        return sum(item.file_count for item in self.items)

    @property
    def rows(self) -> list["RestoreItem | Folder"]:
        return self._all_rows[:ROWS]

    @property
    def unlisted(self) -> int:
        """How many files no row covers. They follow the folder's own tick."""
        return sum(row.file_count or 1 for row in self._all_rows[ROWS:])

    @property
    def _all_rows(self) -> list["RestoreItem | Folder"]:
        if len(self.items) <= FLAT_FILES:
            return list(self.items)
        folders, files = self._split()
        rows: list[RestoreItem | Folder] = [folder if len(folder.items) > 1 else folder.items[0] for folder in folders]
        in_git = [file for file in files if file.is_git_state]
        return [*in_git, *rows, *(file for file in files if not file.is_git_state)]

    def _split(self) -> tuple[list["Folder"], list[RestoreItem]]:
        below: dict[str, list[RestoreItem]] = defaultdict(list)
        files = []
        for item in self.items:
            end = item.name.find("/", len(self.prefix))
            if end < 0 or item.is_git_state:
                files.append(item)
            else:
                below[item.name[: end + 1]].append(item)
        return [Folder(self.group, self.consent, prefix, items) for prefix, items in below.items()], files

    def walk(self) -> Iterator["Folder"]:
        """Itself and then the folders below it, each before those below that."""
        yield self
        for folder in self._split()[0]:
            yield from folder.walk()


def sections(items: Sequence[RestoreItem]) -> list[Folder]:
    grouped: dict[tuple[Group, Consent], list[RestoreItem]] = defaultdict(list)
    for item in items:
        grouped[item.group, item.consent].append(item)
    order = sorted(grouped, key=lambda section: (section[0], SECTION_ORDER.index(section[1])))
    return [Folder(group, consent, "", grouped[group, consent]) for group, consent in order]


def find_folder(items: Sequence[RestoreItem], key: str) -> Folder | None:
    folders = (folder for section in sections(items) for folder in section.walk())
    return next((folder for folder in folders if folder.place == file_part(key)), None)


@dataclass(frozen=True)
class Selection:
    ticked: Collection[str] = ()
    """The keys of the rows that were ticked."""
    shown: Collection[str] = ()
    """The keys of the rows that were in the dialog, ticked or not."""
    consents: Collection[Consent] = ()
    """Chooses whole sections, where there was no dialog."""

    def decide(self, items: Sequence[RestoreItem]) -> dict[str, bool]:
        """For each chosen file's key: whether it is still as the person saw it."""
        ticked = {file_part(key): key for key in self.ticked}
        shown = {file_part(key) for key in self.shown} | ticked.keys()
        chosen = {item.key: True for item in items if item.consent in self.consents}

        def apply(row_key: str, covered: Sequence[RestoreItem]) -> None:
            place = file_part(row_key)
            for item in covered:
                if place in ticked:
                    chosen[item.key] = ticked[place] == row_key
                else:
                    chosen.pop(item.key, None)

        for section in sections(items):
            for folder in section.walk():
                if folder.place in shown:
                    apply(folder.key, folder.items)
        for item in items:
            if file_part(item.key) in shown:
                apply(item.key, [item])
        return chosen
