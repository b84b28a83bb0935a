"""Walks every screen at three widths, with long names, and fails on text that overlaps or is cut off."""

import json
import sys
from pathlib import Path

import pytest
from django.conf import settings
from django.urls import reverse
from playwright.sync_api import expect

from sessions_app.actions.conversation import chats
from sessions_app.actions.setup import api_tokens
from sessions_app.actions.worktrees import attempts
from sessions_app.models import LanguageModel, McpServer, Memory, Workspace
from sessions_app.models.schedule import ScheduledRun, ScheduledTask
from tests.browser.panel import button, pane
from tests.browser.running import expect_line, open_preview, open_terminal, run
from tests.support.chat import shared_with
from tests.support.committing import add_program, name_the_author, oda_commit
from tests.support.dev_servers import django_command, serve
from tests.support.forges import using
from tests.support.forges.github import ScriptedGitHub
from tests.support.git import git
from tests.support.hooks import add_hook
from tests.support.reviewing import Reviewed, commit, numbered
from tests.support.sites import free_port

FAULTS = (Path(__file__).parent / "layout_faults.js").read_text()
SIZES = [(1440, 900), (1280, 720), (390, 844)]
LONG = "reconciliation_of_the_quarterly_invoices_for_the_northern_region"
WORDS = "Reconcile the quarterly invoices for the northern region with what the bank has actually paid out"
FILE = f"packages/{LONG}/{LONG}.py"
PAINTED = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


@pytest.fixture
def folder(folder):
    return folder.rename(folder.with_name(LONG))


@pytest.fixture
def look(page):
    """Checks the screen at each width. All faults are reported together, at the test's end."""
    faults = []

    def at(name):
        expect(page.locator(".waiting:visible, .htmx-request")).to_have_count(0)
        for width, height in SIZES:
            page.set_viewport_size({"width": width, "height": height})
            page.evaluate(PAINTED)
            faults.extend(f"{name} at {width}: {fault}" for fault in page.evaluate(FAULTS))
        page.set_viewport_size({"width": 1440, "height": 900})

    yield at
    assert not faults, "\n".join(faults)


def look_at_dialog(page, look, opener, name):
    opener.click()
    expect(page.locator("dialog[open]")).to_be_visible()
    look(name)
    page.keyboard.press("Escape")


@pytest.fixture
def worked(chat, model, folder):
    """A turn with each usual kind of row, and nine changed files."""
    name_the_author(folder)
    files = {FILE: numbered(40), f"tests/test_{LONG}.py": "def test_total(): ...\n", "requirements.txt": "six\n"}
    commit(folder, files | {".gitignore": "*.db\n"})
    Workspace.objects.update(check_command=f"cat {FILE}")
    chats.rename(chat.session, WORDS)
    model.will_call("todo_write", todos=[{"content": WORDS, "status": "in_progress"}])
    model.will_call("read", file_path=FILE)
    model.will_call("edit", file_path=FILE, old_string="line 5\n", new_string=f"total = {LONG}(prices)\n")
    script = f"for n in 1 2 3 4 5; do echo $n > {LONG}$n.txt; done; rm tests/*; echo rich > requirements.txt"
    model.will_call("bash", command=f"{script}; touch .envrc {LONG}.db; exit 3", description=WORDS)
    model.will_call("grep", pattern=LONG)
    model.will_say(f"## {WORDS}\n\nSee `{FILE}`.\n\n| {LONG} | {LONG} |\n|-|-|\n| a | b |\n\n```\n{WORDS * 2}\n```")
    return chat.send(f"{WORDS}: {FILE}")


def test_the_check_finds_overlapping_cut_and_covered_text(new_page):
    page = new_page()
    page.set_content(
        """<p style="height: 0">Under</p><p style="margin-top: -16px">Over</p>
        <p style="width: 30px; overflow: hidden; white-space: nowrap">Far too long to fit</p>
        <p style="margin: 0">Covered</p>
        <div class="foot" style="position: relative; top: -18px; height: 20px; background: red"></div>"""
    )
    assert page.evaluate(FAULTS) == [
        '"Far too long to fit" in p. is cut off at its side',
        '"Covered" in p. is hidden under foot',
        '"Under" in p. overlaps "Over" in p.',
    ]


def test_a_chat_with_each_tab_of_the_panel(page, look, chat, model, outsider, worked):
    page.reload()
    look("chat")
    for step in page.locator(".step-toggle").all():
        step.click()
    page.locator(".step").last.scroll_into_view_if_needed()
    look("open steps")
    button(page, f"View changes to {FILE}").click()
    findings = [{"path": FILE, "line": 5, "text": WORDS}]
    model.will_say(json.dumps({"findings": findings}))
    button(page, "Second opinion").click()
    expect(page.locator(".finding")).to_be_visible()
    page.locator('.current .num[data-new="4"]').click()
    button(page, "Edit lines").first.click()
    expect(page.locator(".line-editor")).to_be_visible()
    page.locator(".step").first.scroll_into_view_if_needed()
    look("review")
    for opener in "File tree", "Review menu":
        button(page, opener).click()
        look(opener)
        page.keyboard.press("Escape")
    chat.post("share", person="outsider")
    Reviewed(chat, FILE, worked).post("add_comment", side="new", first_line=5, last_line=5, text=WORDS)
    for opener in "Activity", "Uncommitted changes", "Comments: 1 open", FILE:
        page.get_by_role("link", name=opener, exact=True).last.click()
        look(opener[:20])
    chat.retry()
    chat.wait()
    page.goto(page.url.split("/chats/")[0] + chat.url("compare_versions", 2) + "?with=1")
    expect(pane(page)).to_contain_text("Edited 9 files")
    look("versions")


def test_the_preview_the_terminal_and_the_attempts_apps(page, look, chat, server, folder, worked):
    port = free_port()
    serve(chat, django_command(folder, port), port)
    app = open_preview(page)
    expect(app.get_by_role("heading")).to_be_visible()
    button(page, "Point at an element").click()
    app.get_by_role("heading").click()
    page.get_by_label("Comment on this element").fill(WORDS)
    look("preview")
    page.keyboard.press("Enter")
    open_terminal(page)
    run(page, f"rm {FILE}; echo gone")
    expect_line(page, "gone")
    look("terminal")
    look_at_dialog(page, look, button(page, "Put back…"), "changes in the terminal")

    tried = [chat.opened(turn.session) for turn in attempts.start(chat.session.workspace, WORDS, ["env"] * 3)]
    for attempt in tried:
        attempt.wait()
    port = free_port()
    for attempt in tried[:2]:
        serve(attempt, f"echo Of {attempt.id} > index.html; {sys.executable} -m http.server {port}", port)
    page.goto(server.url + tried[0].url("attempts"))
    page.get_by_role("link", name="Apps side by side").first.click()
    for number, attempt in enumerate(tried[:2]):
        expect(page.locator("iframe").nth(number).content_frame.locator("body")).to_have_text(f"Of {attempt.id}")
    look("apps")


def test_the_dialogs_of_a_chat(page, look, chat, model, folder, outsider, worked):
    add_program(folder / ".git/hooks/pre-commit", f"yes {WORDS} | head -40; exit 1")
    page.reload()
    for opener in "Chat menu", "Share", "Add workspace":
        look_at_dialog(page, look, button(page, opener), opener)
    button(page, "Search").click()
    page.keyboard.type("invoices")
    expect(page.locator("#hits .pick").first).to_be_visible()
    look("search")
    page.keyboard.press("Escape")
    button(page, f"View changes to {FILE}").click()
    button(page, "Commit").click()
    dialog = page.locator("dialog[open]")
    expect(dialog.get_by_label("Commit message")).to_have_value("Done.")
    look("commit")
    button(dialog, "Commit").click()
    expect(button(dialog, "Ask Oda to fix it")).to_be_visible()
    look("failed hook")
    page.set_viewport_size({"width": 390, "height": 844})
    button(dialog, "Commit").click()
    expect(page.locator(".htmx-request")).to_have_count(0)
    output, footer = (dialog.locator(part).bounding_box() for part in ("#commit-run", ".buttons"))
    assert 0 < output["y"] < footer["y"] - output["height"]
    page.keyboard.press("Escape")
    page.set_viewport_size({"width": 1440, "height": 900})
    page.locator(".message").hover()
    button(page, "Rewind to here").click()
    look("rewind")
    button(dialog, "Rewind").click()
    expect(page.get_by_text("Undo restore")).to_be_visible()
    look("report")
    look_at_dialog(page, look, page.get_by_role("button", name="Conversation map"), "map")


def test_a_worktree_chat_that_waits_with_a_queue(page, look, chat, model, scratch):
    page.get_by_label("In a worktree").check()
    look("new chat")
    look_at_dialog(page, look, button(page, "Try several attempts"), "attempts dialog")
    chat.will_write(FILE, "a\n")
    turn = chat.send(WORDS, worktree="")
    Reviewed(chat, FILE, turn).post("add_comment", side="new", first_line=1, last_line=1, text=WORDS)
    look_at_dialog(page, look, button(page, "Apply to my folder"), "apply")
    wider = {"sandbox_permissions": "danger-full-access", "justification": WORDS}
    chat.begin_call("bash", command=f"touch {scratch}/{LONG}", description=WORDS, **wider)
    chat.start(WORDS)
    expect(page.locator(".approval")).to_be_visible()
    expect(page.locator(".queued")).to_be_visible()
    page.get_by_label("Message", exact=True).fill(WORDS)
    look("approval")
    button(page, f"View changes to {FILE}").click()
    page.locator(".approval").scroll_into_view_if_needed()
    look("approval beside a review")


def test_the_pages_around_the_chats(page, look, chat, server, owner, folder):
    add_hook(folder, "PreToolUse", f"cat {FILE}", f"mcp__{LONG}")
    chat.send(WORDS)
    look_at_dialog(page, look, button(page, "Review hooks"), "hooks")
    LanguageModel.objects.create(provider="ollama", name=LONG)
    McpServer.objects.create(name=LONG[:30], target=f"{folder}/{LONG}", enabled=False)
    Memory.objects.create(owner=owner, workspace_path=str(folder), text=WORDS, chat=chat.session)
    api_tokens.create(owner, LONG[:60], days=30, full_access=True)
    timing = {"cron_line": "0 7 29 2 *", "zone": "America/Argentina/Buenos_Aires"}
    task = ScheduledTask.objects.create(owner=owner, workspace_path=str(folder), prompt=WORDS, **timing)
    ScheduledRun.objects.create(
        owner=owner, task=task, state="failed", summary=WORDS, in_inbox=True, ended=task.created
    )
    tried = attempts.start(chat.session.workspace, WORDS, ["env", "env"])
    for turn in tried:
        chat.opened(turn.session).wait()
    pages = {name: [] for name in ("settings", "memory", "all_chats", "shared_chats", "inbox", "new_task")}
    pages |= {"scheduled_tasks": [], "scheduled_task": [task.pk], "attempts": [tried[0].session_id]}
    for name, arguments in (pages | {"workspace_settings": [chat.session.workspace_id]}).items():
        page.goto(server.url + reverse(name, args=arguments))
        look(name)
        page.locator(".page-body").evaluate("body => body.scrollTop = body.scrollHeight")
        look(f"{name}, at its end")
    page.goto(server.url + reverse("settings"))
    openers = ["Add a model", "Add an agent", "Add a server", "Paste a configuration"]
    for opener in *openers, "Make a token", "Connect a forge":
        look_at_dialog(page, look, button(page, opener), opener)
    page.keyboard.press("?")
    look("shortcuts")
    page.context.clear_cookies()
    page.goto(server.url + reverse("sign_in"))
    look("sign-in")


def test_the_first_page_and_a_colleagues_view(page, look, chat, server, outsider, worked):
    page.context.clear_cookies()
    cookie = shared_with(outsider, chat).client.cookies[settings.SESSION_COOKIE_NAME]
    page.context.add_cookies([{"name": cookie.key, "value": cookie.value, "url": server.url}])
    for address in reverse("home"), reverse("shared_chats"), chat.url("chat"):
        page.goto(server.url + address)
        look(address)
    button(page, f"View changes to {FILE}").click()
    look("a colleague's review")
    look_at_dialog(page, look, button(page, "Approve or ask for changes"), "verdict")


def test_questions_a_plan_and_a_merge(page, look, chat, folder):
    name_the_author(folder)
    chat.will_write(FILE, "a\n")
    chat.send(WORDS, worktree="")
    oda_commit(chat, WORDS)
    button(page, "Apply to my folder").click()
    look_at_dialog(page, look, button(page, "Merge into main"), "merge")
    page.keyboard.press("Control+p")
    look("quick open")
    page.keyboard.press("Escape")
    button(page, f"View changes to {FILE}").click()
    chat.post("plan")
    questions = [{"id": "a", "question": WORDS, "options": [{"label": LONG, "description": WORDS}]}]
    for tool, arguments in ("ask_user_question", {"questions": questions}), ("exit_plan_mode", {"plan": FILE}):
        chat.begin_call(tool, **arguments)
        page.locator(".approval").scroll_into_view_if_needed()
        look(tool)
        chat.stop()
        expect(page.locator(".approval")).to_have_count(0)


def test_a_pull_request(page, look, chat, folder):
    with ScriptedGitHub(folder) as forge:
        using.connect(chat, forge, folder)
        git(folder, "switch", "-c", LONG)
        chat.write(FILE, f"{LONG}\n")
        oda_commit(chat, WORDS)
        button(page, "Chat menu").click()
        button(page, "Open pull request").click()
        expect(page.get_by_label("Title")).to_be_visible()
        look("open pull request")
        button(page, "Push and open").click()
        expect(page.get_by_text("View on the forge")).to_be_visible()
        page.keyboard.press("Escape")
        forge.comment_on_line(FILE, 1, WORDS)
        forge.finish_check(LONG, WORDS, log=WORDS)
        using.poll()
        look("open, in the dock")
        page.locator("#pull-request-line a").click()
        expect(page.get_by_label("Reply")).to_be_visible()
        look("pull request")
        forge.merge()
        using.poll()
        expect(button(page, "Archive")).to_be_visible()
        look("merged")
