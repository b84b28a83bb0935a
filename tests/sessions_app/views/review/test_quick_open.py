import os

from bs4 import BeautifulSoup

from tests.support.reviewing import put


def hits(chat, typed):
    links = BeautifulSoup(chat.get("file_hits", q=typed), "html.parser").select("a")
    return {link.text.strip(): link["href"] for link in links}


def test_files_are_found_by_scattered_letters_or_a_whole_path(chat, folder):
    odd_names = [os.fsdecode(b"caf\xe9.txt"), "cafe\u202etxt.exe"]
    put(folder, dict.fromkeys(["users/views.py", "views/old.py", "review.py", ".env", *odd_names], "one\ntwo\n"))
    put(folder, {".gitignore": ".env"})
    assert list(hits(chat, "View")) == ["users/views.py", "review.py", "views/old.py"]
    assert list(hits(chat, "us view")) == ["users/views.py"]
    assert hits(chat, "usview:2:7")["users/views.py"].endswith("&line=2")
    assert list(hits(chat, ".env")) == [".env"]
    assert not hits(chat, "[^\\")
    odd = hits(chat, "caf")
    assert list(odd) == [r"caf\xe9.txt", r"cafe\u202etxt.exe"]
    assert all("two" in chat.client.get(address).text for address in odd.values())


def test_a_file_that_may_not_be_read_is_not_offered(make_chat, outsider, folder, scratch):
    put(scratch, {"secret.txt": "hush"})
    assert not hits(make_chat(outsider, folder), "../secret.txt")
