from tests.support.forges.using import (
    connect,
    inbox_of,
    open_pull_request,
    play_the_loop,
    poll,
    reply,
    threads_in_review,
)


def test_an_issue_becomes_a_merged_pull_request(chat, gitea, folder, model):
    play_the_loop(chat, gitea, folder, model)


def test_threads_on_removed_lines_and_past_a_page_arrive_and_outlast_a_refusal(chat, gitea, folder):
    connect(chat, gitea, folder)
    gitea.add_issue("Takes the first number", "")
    open_pull_request(chat, folder, "README.md")
    gitea.comment_on_line("README.md", 1, "Keep the heading", side="old")
    for line in (1, 2, 3):
        gitea.comment_on_line("README.md", line, f"On {line}")
    pull = poll()
    assert reply(chat, pull, pull.threads[0], "It is back").status_code == 204
    wanted = [("old", 1, "Keep the heading"), ("new", 1, "On 1"), ("new", 2, "On 2"), ("new", 3, "On 3")]
    assert threads_in_review(chat, "README.md") == wanted
    assert [post["text"] for post in poll().threads[0]["posts"]] == ["Keep the heading", "It is back"]

    chat.post("fix_failing_checks", pull.pk, on="1")
    gitea.in_project("POST", "/contents/theirs.txt", "reviewer", branch="total", content="")
    assert "Someone else has pushed" in poll().fix_note

    gitea.ask("PATCH", "/admin/users/owner", login_name="owner", source_id=0, prohibit_login=True)
    assert len(poll().threads) == 4
    assert "prohibited" in inbox_of(chat)[0][1]
