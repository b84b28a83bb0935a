from tests.support.git import git, state_of
from tests.support.restoring import contents, rewind_by_default
from tests.support.reviewing import commit, put


def test_what_another_agent_destroys_comes_back_and_what_has_no_copy_is_read_only(agent, folder, settings):
    settings.ODA_SAFETY_BYTES = 100_000
    commit(folder, {".gitignore": "data/\nlarge/\n"})
    git(folder, "branch", "topic")
    put(folder, {"data/a": "mine", "large/b": "x" * 200_000})
    before = contents(folder), state_of(folder)
    turn = agent.send('do shell("git branch -D topic; rm -r data large")')
    assert "Read-only for this agent, since Oda has no safety copy: large/ (195.3 KB)" in agent.page()
    assert sorted(contents(folder)) == [".gitignore", "README.md", "large/b"]
    rewind_by_default(agent, turn)
    assert (contents(folder), state_of(folder)) == before
