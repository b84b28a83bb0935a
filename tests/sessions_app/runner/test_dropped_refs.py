from tests.support.git import git


def test_a_turn_names_the_branches_and_stash_entries_that_it_dropped(chat, folder, model):
    for name in ("packed", "renamed"):
        git(folder, "commit", "--allow-empty", "-m", name)
        git(folder, "branch", name)
    git(folder, "pack-refs", "--all")
    git(folder, "commit", "--allow-empty", "-m", "loose")
    git(folder, "branch", "topic/<loose>")
    (folder / "README.md").write_text("mine\n")
    git(folder, "stash", "push", "-m", "half done")
    packed, loose, stash = git(folder, "rev-parse", "packed", "topic/<loose>", "stash").split()

    command = "git branch -D packed 'topic/<loose>'; git branch -m renamed other; git stash drop"
    chat.call("bash", command=command, description="Tidy up")

    page = chat.page()
    assert f"git branch packed {packed}" in page
    assert f"git branch &#x27;topic/&lt;loose&gt;&#x27; {loose}" in page
    assert f"half done” was dropped or popped during this turn. To bring it back: git stash store {stash}" in page
    assert page.count("To bring it back") == 3
    chat.send("Go on")
    assert f"git stash store {stash}" in model.last_seen
    assert chat.page().count("To bring it back") == 3
