import pytest

from review_app.git.remotes import pull_request_link

GITLAB_QUERY = "-/merge_requests/new?merge_request%5Bsource_branch%5D=oda%2Fa%23b"


@pytest.mark.parametrize(
    ("url", "link"),
    [
        ("git@github.com:team/shop.git", "https://github.com/team/shop/compare/oda/a%23b?expand=1"),
        ("https://me:secret@github.com/team/shop/", "https://github.com/team/shop/compare/oda/a%23b?expand=1"),
        ("ssh://git@gitlab.example:2222/a/b/shop.git", f"https://gitlab.example/a/b/shop/{GITLAB_QUERY}"),
        ("http://gitea.example:3000/team/shop.git", "http://gitea.example:3000/team/shop/compare/oda/a%23b"),
        ("git@code.example:team/shop.git", ""),
        ("/srv/github/shop.git", ""),
    ],
)
def test_the_link_suits_the_host(url, link):
    assert pull_request_link(url, "oda/a#b") == link


def test_a_link_that_the_remote_prints_counts_only_on_its_own_host():
    printed = "remote: Create a new pull request:\nremote:   https://code.example/team/shop/compare/main...x\n"
    assert pull_request_link("git@code.example:team/shop", "x", printed) == printed.split()[-1]
    assert pull_request_link("git@other.example:team/shop", "x", printed) == ""
