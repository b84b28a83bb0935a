import pytest
from mcp import types

from sessions_app.tools.mcp.results import result_of


@pytest.mark.parametrize(
    ("texts", "structure", "told"),
    [
        (["Found 1 town"], {"towns": ["Köln"]}, 'Found 1 town\n{"towns": ["Köln"]}'),
        ([], {"towns": []}, '{"towns": []}'),
        (['{\n "a": 1, "b": 2}'], {"a": 1, "b": 2}, '{\n "a": 1, "b": 2}'),
        (["5"], {"result": 5}, "5"),
        (["5"], {"content": "5"}, "5"),
        (["1", "2"], {"result": [1, 2]}, "1\n2"),
        ([], None, "(no output)"),
    ],
)
def test_structured_content_is_passed_on_unless_the_text_already_holds_it(texts, structure, told):
    answer = types.CallToolResult(
        content=[types.TextContent(text=text) for text in texts], structured_content=structure
    )
    assert result_of(answer, None, "tool").text == told
