"""Uses a forge through Oda's pages, and plays the whole loop on any of them."""

from urllib.parse import quote

from bs4 import BeautifulSoup
from django.urls import reverse
from django.utils import timezone

from review_app.state import path_key
from sessions_app.actions.forges import polling
from sessions_app.models import PullRequest
from sessions_app.pages import inbox
from tests.support.committing import name_the_author, oda, oda_commit
from tests.support.git import git
from tests.support.waiting import eventually

CART = "def total(prices):\n    count = 0\n    return sum(prices) + 1\n"


def connect(chat, forge, folder):
    name_the_author(folder)
    git(folder, "remote", "add", "origin", forge.remote)
    git(folder, "update-ref", "refs/remotes/origin/main", "HEAD")
    fields = {"kind": forge.kind, "address": forge.site, "token": forge.token}
    response = chat.client.post(reverse("connect_forge"), fields)
    assert response.status_code < 400, response.text


def open_pull_request(chat, folder, name="cart.py"):
    """Commits a file on a branch, and returns its pull request."""
    git(folder, "switch", "-c", "total")
    chat.write(name, CART)
    oda_commit(chat, "Add a total")
    oda("pr", chat.id)
    return poll()


def poll():
    """Does what the chore does once the time has come, and returns the newest pull request."""
    PullRequest.objects.update(next_poll=timezone.now())
    polling.poll_due()
    return PullRequest.objects.last()


def tab(chat):
    return BeautifulSoup(chat.get("pull_request", PullRequest.objects.last().pk), "html.parser")


def form_of(chat):
    dialog = BeautifulSoup(chat.get("open_pull_request"), "html.parser")
    return {field["name"]: field.get("value", field.text) for field in dialog.select("input, textarea")}


def inbox_of(chat):
    return [(item.label, item.detail) for item in inbox.items(chat.session.owner_id)]


def threads_in_review(chat, name):
    """Returns the side, line and text of each thread in the review of the branch."""
    key = path_key(chat.session.checkout.resolve() / name)
    threads = chat.client.get(chat.url("review_notes", 1, "branch", key)).json()["threads"]
    soups = [BeautifulSoup(thread["html"], "html.parser") for thread in threads]
    texts = [soup.select_one(".comment-text").text for soup in soups]
    return [(thread["side"], thread["last_line"], text) for thread, text in zip(threads, texts, strict=True)]


def reply(chat, pull, thread, text):
    address = f"{chat.url('reply_on_pull_request', pull.pk)}?thread={quote(thread['id'])}"
    return chat.client.post(address, {"text": text})


def finish_round(chat):
    """Waits for the turn that a poll has started, and then until its fix is pushed or the fixing has stopped."""
    chat.wait()
    head = PullRequest.objects.last().head

    def has_ended():
        pull = poll()
        return (pull.head != head or not pull.is_fixing) and not pull.push_lease

    eventually(has_ended, every=0.1)
    return PullRequest.objects.last()


def play_the_loop(chat, forge, folder, model):
    """From an issue to a merged pull request."""
    connect(chat, forge, folder)
    address = forge.add_issue("The total is wrong", "It is one too high.", ["Same here", "And here", "Since May"])
    chat.will_write("cart.py", CART)
    chat.send(address, worktree="")
    assert "> reporter: It is one too high." in model.last_seen
    assert model.last_seen.index("Same here") < model.last_seen.index("Since May")
    assert chat.session.title == "The total is wrong"
    eventually(lambda: chat.session.worktree.branch == "oda/the-total-is-wrong")
    assert chat.session.checkout.name.startswith("issue-1-")
    branch = chat.session.worktree.branch

    oda_commit(chat, "Add a total")
    form = form_of(chat)
    assert (form["title"], form["description"], form["base"]) == ("Add a total", "Closes #1", "main")
    assert "Opened pull request #2" in chat.post("open_pull_request", **form | {"title": "Sum up <b>"}).text
    assert forge.opened() == [("Sum up <b>", "Closes #1", "main")]
    pull = poll()
    assert oda("pr", chat.id) == {"url": pull.url}
    assert len(forge.opened()) == PullRequest.objects.count() == 1

    forge.comment_on_line("cart.py", 2, "Drop <count>")
    forge.comment("Thanks for this")
    forge.finish_check(branch)
    pull = poll()
    assert inbox_of(chat) == [("Pull request #2", "open · check failed · 2 threads")]
    assert pull.failed_checks[0]["log"].startswith("Ran 3 tests\nFAILED: wrong total")
    assert threads_in_review(chat, "cart.py") == [("new", 2, "Drop <count>")]

    chat.post("pick_from_pull_request", pull.pk, key=tab(chat).select_one("[data-thread] [name=key]")["value"])
    chat.send("")
    assert "> On cart.py, line 2:\\n>     count = 0\\n> \\n> reviewer: Drop <count>" in model.last_seen
    assert "Thanks for this" not in model.last_seen
    assert "FAILED" not in model.last_seen
    assert forge.replies() == []
    for thread in pull.threads:
        assert reply(chat, pull, thread, f"Noted: {thread['path']}.").status_code == 204
    assert forge.replies() == ["Noted: cart.py.", "Noted: ."]
    assert "Noted: cart.py." in tab(chat).select_one("[data-thread]").text

    chat.post("fix_failing_checks", pull.pk, on="1")
    model.will_call("bash", command="sed -i 's/ + 1//; 1i # Sums up' cart.py", description="Fix the total")
    model.will_say("Fixed.")
    model.will_say("Drop the extra one")
    poll()
    assert finish_round(chat).is_fixing
    assert "> FAILED: wrong total" in chat.turns[-1].entries.first().text
    assert forge.file_at(forge.head_of(branch), "cart.py") == "# Sums up\n" + CART.replace(" + 1", "")
    assert threads_in_review(chat, "cart.py") == [("new", 3, "Drop <count>")]
    assert poll().failed_checks == []
    forge.finish_check(branch, passes=True)
    assert poll().checks_in_words == "check passed"
    assert "Archive and remove worktree" not in chat.page()

    forge.merge()
    assert poll().state == "merged"
    assert "Archive and remove worktree" in chat.page()
    checkout = chat.session.checkout
    chat.post("put_away", remove="on")
    assert chat.session.archived
    assert not checkout.exists()
    assert inbox_of(chat) == []
