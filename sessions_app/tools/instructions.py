"""The instructions that a project keeps for agents."""

from review_app.access import Access
from review_app.errors import Refusal
from review_app.files import explained, open_regular, resolve

NAMES = ("AGENTS.md", "CLAUDE.md")
INSTRUCTION_BYTES = 48_000


def project_instructions(access: Access) -> str:
    for name in NAMES:
        try:
            return read_instructions(access, name)
        except Refusal:
            continue
    return ""


def read_instructions(access: Access, name: str) -> str:
    path = resolve(access, name)
    with open_regular(access, path) as file, explained(access, path, "read"):
        content = file.read(INSTRUCTION_BYTES + 1)
    text = content[:INSTRUCTION_BYTES].decode("utf-8-sig", errors="replace").replace("\r\n", "\n").strip()
    return text if len(content) <= INSTRUCTION_BYTES else f"{text}\n\n[Cut short here. Read {name} for the rest.]"
