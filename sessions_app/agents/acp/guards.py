"""Opens an agent's state folder to it, but for what the person's own use of the agent would later run or obey."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from review_app.access import Access, is_within
from review_app.errors import Refusal
from sessions_app import sandbox
from sessions_app.agents.acp import placeholders
from sessions_app.agents.programs import Program, StateFolder

# Settings often name a script or more instructions that lie beside them.
GUARDED_SUFFIXES = (".sh", ".py", ".js", ".mjs", ".ts", ".md", ".toml")
GUARDED_NAMES = ("bin", "scripts")


def with_state(access: Access, program: Program, environment: Mapping[str, str], cleanup: ExitStack) -> Access:
    """Returns the access with the program's state folders. Their guards hold until `cleanup` is closed."""
    state = {folder.place_in(environment): folder for folder in program.state}
    if is_within(access.workspace, state):
        raise Refusal("The workspace is inside the agent's own folder. Work in a copy of it, or pick a model.")
    guarded = [path for place, folder in state.items() for path in _prepare(place, folder, cleanup)]
    home_files = [Path(environment["HOME"], name).resolve() for name in program.home_files]
    settings = [place / name for place, folder in state.items() for name in folder.guarded_files]
    own_sign_in = [*state, *home_files, *map(_real, settings)]
    access = access.revealing(path for path in access.credentials if is_within(path, own_sign_in))
    access = replace(
        access,
        writable=(*(access.writable or ()), *(place for place, folder in state.items() if folder.is_writable)),
        protected=(*access.protected, *home_files, *(path for path in guarded if _real(path) == path)),
        replaced=tuple(_real(place / name) for place, folder in state.items() for name in folder.scratch_folders),
    )
    return _guarding_links(access, [path for path in guarded if _real(path) != path])


def _prepare(place: Path, folder: StateFolder, cleanup: ExitStack) -> list[Path]:
    """Makes what must exist, and returns the paths to guard."""
    folders = [place / name for name in (*folder.guarded_folders, *folder.scratch_folders)]
    try:
        place.mkdir(mode=0o700, parents=True, exist_ok=True)
        for path in folders:
            path.mkdir(parents=True, exist_ok=True)
        for name, text in folder.needed_files.items():
            if not (place / name).exists():
                (place / name).write_text(text)
        if not folder.is_writable:
            return [place]
        machine = sandbox.in_use()
        if machine.backend == sandbox.Backend.BUBBLEWRAP:
            cleanup.enter_context(placeholders.held(place, folder, as_links=machine.has_own_networks))
        beside = [path for path in place.iterdir() if path.suffix in GUARDED_SUFFIXES or path.name in GUARDED_NAMES]
    except OSError as error:
        raise Refusal(f"Oda cannot prepare the agent's folder {place}: {error.strerror}.") from error
    return sorted({*folders, *beside, *(place / name for name in (*folder.guarded_files, placeholders.FOLDER))})


def _guarding_links(access: Access, paths: Sequence[Path]) -> Access:
    """Guards paths that lead elsewhere, as dotfiles do: each link on the way, and what they lead to."""
    links: set[Path] = set()
    for path in paths:
        _collect_links(path, links)
    pinned = sorted(link for link in links if access.may_write(link))
    machine = sandbox.in_use()
    if pinned and machine.backend == sandbox.Backend.BUBBLEWRAP and not machine.has_own_networks:
        raise Refusal(f"{pinned[0]} is a link, which this machine's sandbox cannot guard. Run oda check for the fix.")
    targets = {_real(path): path for path in paths}
    for target, path in targets.items():
        holds_writable = any(folder.is_relative_to(target) for folder in access.writable or ())
        if holds_writable or (access.may_write(target) and not target.exists()):
            raise Refusal(f"{path} leads to {target}, which the agent could then write. Move or remove the link.")
    return replace(access, protected=(*access.protected, *filter(access.may_write, targets)), pinned=tuple(pinned))


def _collect_links(path: Path, links: set[Path]) -> None:
    for step in filter(os.path.islink, (*path.parents, path)):
        link = _real(step.parent) / step.name
        if link not in links:
            links.add(link)
            _collect_links(link.parent / link.readlink(), links)


def _real(path: Path) -> Path:
    """Unlike `resolve`, it does not raise at a loop of links."""
    return Path(os.path.realpath(path))
