import os
import shutil

import pytest


@pytest.fixture
def files(folder):
    def make(contents):
        for name, content in contents.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content.encode())

    return make


@pytest.fixture(params=["ripgrep", "grep"])
def either_program(request, monkeypatch, scratch):
    if request.param == "grep":
        (scratch / "bin").mkdir()
        for program in filter(None, map(shutil.which, ["bwrap", "grep", "find", "sh", "git"])):
            (scratch / "bin" / os.path.basename(program)).symlink_to(program)
        monkeypatch.setenv("PATH", str(scratch / "bin"))


def test_matches_are_grouped_by_file(either_program, chat, files):
    files({"b/x.py": "no\n-todo: b\r\n", "账单:1.ts": "-todo\n-todo 2", "c.txt": "-todo", "d.py": "\0-todo"})
    step = chat.call("grep", pattern="-to(do|day)", include="*.{py,ts}")
    assert step.result == "b/x.py\n  2: -todo: b\n账单:1.ts\n  1: -todo\n  2: -todo 2"
    assert chat.call("grep", pattern="todo", path="c.txt").result == "c.txt\n  1: -todo"
    assert chat.call("grep", pattern="todo", include="b/*.py").result == "b/x.py\n  2: -todo: b"
    assert chat.call("grep", pattern="refs/heads").result == "No matches found."


def test_a_bad_search_says_why(either_program, chat):
    assert chat.call("grep", pattern="(a").result.startswith("Error: The search could not run")
    assert chat.call("grep", pattern="a", path="gone").result == 'Error: cannot search "gone": not found'
    assert "Use a simpler one" in chat.call("glob", pattern="**/*/" * 20).result


def test_searches_say_when_they_are_capped(either_program, chat, files):
    files({f"f{number:03}.txt": "hit\n" * 3 for number in range(101)})
    found, listed = chat.call("grep", pattern="hit"), chat.call("glob", pattern="*.txt")
    assert found.result.count(": hit") == 250
    assert "Showing the first 250 matches" in found.result
    assert "f099.txt\n(Showing 100 of 101 files." in listed.result
    assert "capped" in chat.step_body(found)
    assert "capped" in chat.step_body(listed)


def test_globs_match_as_a_shell_would(either_program, chat, model, files, folder):
    files(dict.fromkeys(["a.py", "src/b.py", "src/deep/c.py", "src/d.ts", ".ci/e.py"], ""))
    expected = {
        "*.py": ".ci/e.py a.py src/b.py src/deep/c.py",
        "./*.py": "a.py",
        "src/*.{py,ts}": "src/b.py src/d.ts",
        "src/**/*.py": "src/b.py src/deep/c.py",
        "**/deep/*": "src/deep/c.py",
        f"{folder}/*/[bc].py": "src/b.py",
        "gone/*": "No files found.",
    }
    model.will_call_all(*(("glob", {"pattern": pattern}) for pattern in expected))
    assert {
        step.arguments["pattern"]: step.result.replace("\n", " ") for step in chat.send("Go").steps.all()
    } == expected


def test_ignored_folders_are_searched_only_by_name(chat, files):
    files({".gitignore": "build/\n", "build/out.js": "needle"})
    assert chat.call("glob", pattern="**/*").result == ".gitignore\nREADME.md"
    assert chat.call("grep", pattern="needle").result == "No matches found."
    assert chat.call("glob", pattern="build/*.js").result == "build/out.js"
    assert "needle" in chat.call("grep", pattern="needle", path="build").result


def test_searches_obey_the_read_rule(chat, make_chat, outsider, files, folder, settings):
    files({"data/key.txt": "hunter2", "../other/key.txt": "hunter2"})
    settings.ODA_DATA_DIR = folder / "data"
    assert chat.call("grep", pattern="hunter2").result == "No matches found."
    assert chat.call("glob", pattern="*.txt").result == "No files found."
    ordinary = make_chat(outsider, folder)
    assert "Sample" in ordinary.call("grep", pattern="Sample").result
    assert "access denied" in ordinary.call("grep", pattern="hunter2", path="../other").result
    assert "access denied" in ordinary.call("glob", pattern="../other/*").result
