import json
import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from review_app.errors import Refusal
from sessions_app.tools.mcp.configuration import check_pairs, pairs_in, servers_in


@pytest.mark.parametrize(
    ("typed", "name", "value"),
    [
        ("Authorization: Bearer a=b", "Authorization", "Bearer a=b"),
        ("URL=http://a:1/?b=c", "URL", "http://a:1/?b=c"),
        ('export KEY="two words"\r\n\r\n# a comment', "KEY", "two words"),
        (r"KEY = 'a\nb'", "KEY", r"a\nb"),
        ('  "X-Key": "abc",', "X-Key", "abc"),
        ("KEY=it's", "KEY", "it's"),
        ("KEY=", "KEY", ""),
    ],
)
def test_a_line_is_read_however_it_is_written(typed, name, value):
    check_pairs(typed, as_headers=True)
    assert pairs_in(typed) == {name: value}


@pytest.mark.parametrize(("typed", "cause"), [("A=1\nsk-dummy", "Line 2"), ("Key: “sk-dummy”", "value of Key")])
def test_a_line_that_cannot_be_used_is_named_and_not_repeated(typed, cause):
    with pytest.raises(Refusal, match=cause) as refused:
        check_pairs(typed, as_headers=True)
    assert "sk-dummy" not in str(refused.value)


@settings(max_examples=40)
@given(st.text().filter(lambda text: "${" not in text))
def test_pasted_arguments_and_values_arrive_unchanged(text):
    (fields,) = servers_in(json.dumps({"mcpServers": {"a": {"command": "run", "args": [text], "env": {"K": text}}}}))
    assert shlex.split(fields["target"]) == ["run", text]
    assert pairs_in(fields["secret"]) == {"K": text}


@pytest.mark.parametrize("around", ['{"mcpServers": {%s}}', '{"servers": {%s}}', '"mcpServers": {%s},', "{%s}", "%s"])
def test_a_block_is_found_with_or_without_what_surrounds_it(around):
    entry = '"My_docs": {"type": "sse", "url": "https://docs.example/sse", "headers": {"A": "b"}, "disabled": true}'
    expected = {"name": "My-docs", "target": "https://docs.example/sse", "secret": 'A="b"', "enabled": False}
    assert servers_in(around % entry) == [expected]


@pytest.mark.parametrize(
    ("pasted", "cause"),
    [
        ('{"mcpServers": {\n"a": }}', "not JSON.*line 2"),
        ('{"command": "run"}', "names no server"),
        ("[]", "names no server"),
        ('{"a": {}}', "neither"),
        ('{"a": {"command": "run", "args": "-x"}}', '"args" of "a"'),
        ('{"a": {"command": "run", "cwd": "/srv"}}', "cwd"),
        ('{"a": {"command": "run", "env": {"KEY": "${input:key}"}}}', "input:key"),
    ],
)
def test_a_block_that_cannot_work_is_refused_with_the_cause(pasted, cause):
    with pytest.raises(Refusal, match=cause):
        servers_in(pasted)
