"""Gives Claude Code in a terminal a private copy of its `.claude.json`, and remembers the harmless answers in it.

The person's own file names programs to run, so the sandbox must not write it. The answers only reach later copies.
"""

import hashlib
import json
import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from django.conf import settings

from review_app.repository.layout import read_small
from review_app.storage.locks import path_lock
from sessions_app.agents.acp import placeholders
from sessions_app.agents.programs import CLAUDE_CODE, CLAUDES_FIRST_CONFIG

# The file may hold a sign-in, so its copy stays off the disk. No sandbox sees this folder.
MEMORY = "/dev/shm"
MOST_BYTES = 64_000_000
ANSWER_NAME = re.compile(r"theme|numStartups|last\w+Version|has(?!Trust)[A-Z]\w+|\w+(Seen|Shown|Dismissed|Count)")
ANSWER_VALUE = re.compile(r"[\w.-]{1,40}")
KEY_ANSWERS = "customApiKeyResponses"
KEY_ENDING = 20
"""Claude Code names a key by this many of its last characters."""

Config = dict[str, Any]
Answers = dict[str, Config]
"""By project folder. Those under "" are for all."""


@contextmanager
def private_copy(environment: Mapping[str, str]) -> Iterator[dict[Path, Path]]:
    """Yields the substitutes that put the copy where Claude Code looks first, or none if that cannot be done."""
    (state,) = CLAUDE_CODE.state
    first_choice = state.place_in(environment) / CLAUDES_FIRST_CONFIG
    if not (placeholders.is_placeholder(first_choice) and os.access(MEMORY, os.W_OK)):
        yield {}
        return
    key = environment.get("ANTHROPIC_API_KEY", "").strip()[-KEY_ENDING:]
    config = _read(Path(environment.get(state.variable) or environment["HOME"], ".claude.json").resolve())
    _add_answers(config, _read(_answers_file()), key)
    with tempfile.TemporaryDirectory(prefix="oda-", dir=MEMORY, ignore_cleanup_errors=True) as name:
        copy = Path(name).resolve() / CLAUDES_FIRST_CONFIG
        copy.write_text(json.dumps(config))
        yield {placeholders.target_of(first_choice).parent: copy.parent}
        # The sandbox has had the copy, and may have left it in any shape.
        with suppress(AttributeError, TypeError):
            _remember(_answers_in(config, key), _answers_in(_read(copy), key))


def _add_answers(config: Config, answers: Answers, key: str) -> None:
    general = answers.pop("", {})
    config |= {name: value for name, value in general.items() if ANSWER_NAME.fullmatch(name)}
    for folder, of_project in answers.items():
        config.setdefault("projects", {}).setdefault(folder, {}).update(of_project)
    if verdict := general.get(_name_for(key)):
        config[KEY_ANSWERS] = {"approved": [], "rejected": [], verdict: [key]}


def _answers_in(config: Config, key: str) -> Answers:
    answers = {folder: _harmless(part) for folder, part in {**config.get("projects", {}), "": config}.items()}
    for verdict in ("rejected", "approved"):
        if key in config.get(KEY_ANSWERS, {}).get(verdict, []):
            answers[""][_name_for(key)] = verdict
    return answers


def _harmless(part: Config) -> Config:
    named = {name: value for name, value in part.items() if ANSWER_NAME.fullmatch(name)}
    return {name: value for name, value in named.items() if ANSWER_VALUE.fullmatch(str(value))}


def _remember(before: Answers, after: Answers) -> None:
    """Stores only what the run changed, so that the rest keeps following the person's file."""
    file = _answers_file()
    with path_lock(file):
        stored = _read(file)
        for folder, answers in after.items():
            if changed := answers.items() - before.get(folder, {}).items():
                stored.setdefault(folder, {}).update(changed)
        file.write_text(json.dumps(stored))


def _name_for(key: str) -> str:
    return f"key {hashlib.sha256(key.encode()).hexdigest()}"


def _answers_file() -> Path:
    return Path(settings.ODA_DATA_DIR, "claude-code-answers.json")


def _read(file: Path) -> Config:
    try:
        config = json.loads(read_small(file, MOST_BYTES))
    except (ValueError, RecursionError):
        return {}
    return config if isinstance(config, dict) else {}
