"""A review lists its files three times. Strings are many times quicker for that than a template's loops."""

from html import escape
from typing import Any

from django import template
from django.utils.safestring import SafeString

from review_app import visible
from review_app.diffs.ranges import FileDiff
from sessions_app.templatetags.review import size_in_words, status_and_size, with_dim_folder

register = template.Library()


@register.simple_tag
def file_options(files: list[FileDiff], current: FileDiff) -> SafeString:
    options = []
    for file in files:
        selected = " selected" if file.key == current.key else ""
        label = f"{escape(visible.line(file.name))}&ensp;{size_in_words(file)}"
        options.append(f'<option value="{file.key}"{selected}>{label}</option>')
    return SafeString("".join(options))


@register.simple_tag
def file_tree(nodes: list[dict[str, Any]]) -> SafeString:
    items = "".join(f"<li>{_tree_item(node)}</li>" for node in nodes)
    return SafeString(f"<ul>{items}</ul>")


def _tree_item(node: dict[str, Any]) -> str:
    name = escape(visible.line(node["name"]))
    if "children" in node:
        return f"<details open><summary>{name}</summary>{file_tree(node['children'])}</details>"
    file = node["file"]
    attributes = f'value="{file.key}" data-name="{escape(file.name)}" data-fingerprint="{file.fingerprint}"'
    label = f'<span class="tree-name">{name}</span>{status_and_size(file)}'
    return f'<button type="button" class="tree-file" {attributes}>{label}</button>'


@register.simple_block_tag
def file_sections(content: SafeString, files: list[FileDiff], current: FileDiff) -> SafeString:
    """The block's content goes in the current file's section. The others are filled as they come into view."""
    sections = []
    for file in files:
        body = content if file.key == current.key else ""
        sections.append(file_section(file.key, file.name, file.added or 0, body))
    return SafeString("".join(sections))


@register.simple_tag
def file_section(key: str = "", name: str = "", rows: int = 0, body: str = "") -> SafeString:
    classes = "file-section current near" if body else "file-section"
    bar = f'<div class="file-bar"><span class="file-name">{with_dim_folder(name)}</span></div>'
    inside = f'{bar}<div class="file-body">{body}</div>'
    return SafeString(f'<div class="{classes}" data-key="{key}" data-rows="{rows}">{inside}</div>')
