"""Turns a page's accessibility tree into a few indented lines."""

from collections.abc import Iterator, Sequence
from typing import Any

Node = dict[str, Any] | str

# Without a name, these only wrap what is in them.
WRAPPERS = {"generic", "text", "paragraph", "group", "rowgroup", "cell", "list", "strong", "emphasis"}
CONTROLS = {
    *("button", "checkbox", "combobox", "link", "listbox", "menuitem", "option", "radio", "searchbox", "slider"),
    *("spinbutton", "switch", "tab", "textbox", "treeitem"),
}
CELLS = ("cell", "columnheader", "rowheader")
STATES = ("checked", "disabled", "expanded", "invalid", "pressed", "selected")
ON_ONE_LINE = {"row": " | ", "listitem": " ", "paragraph": " "}


def outline(nodes: Sequence[Node]) -> list[str]:
    return [line for node in nodes for line in _lines(node)]


def _lines(node: Node) -> Iterator[str]:
    if isinstance(node, str):
        yield node
        return
    role = node["role"]
    if role in CELLS and "name" in node and "children" not in node:
        yield node["name"]
        return
    inside = outline([*filter(None, [node.get("text")]), *node.get("children", ())])
    if role in ON_ONE_LINE and inside and not any(line.startswith(" ") for line in inside):
        inside = [ON_ONE_LINE[role].join(inside)]
    label = _label(node)
    if label in WRAPPERS:
        yield from inside
    elif len(inside) == 1:
        yield f"{label}: {inside[0]}"
    else:
        yield label
        yield from (f"  {line}" for line in inside)


def _label(node: dict[str, Any]) -> str:
    """Returns a node's role, name and state. Only what can be used has its ref."""
    words = [node["role"]]
    if name := node.get("name") or node.get("placeholder"):
        words.append(f'"{name}"')
    if "ref" in node and (node["role"] in CONTROLS or "cursor" in node):
        words.append(f"[{node['ref']}]")
    words += [state for state in STATES if node.get(state)]
    if url := node.get("url"):
        words.append(url)
    return " ".join(words)
