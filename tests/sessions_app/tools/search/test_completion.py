def test_a_file_that_was_just_made_is_offered(chat, folder):
    def offered(typed):
        return chat.client.get(chat.url("file_names"), {"q": typed}).json()["names"]

    assert offered("") == ["README.md"]
    (folder / "new.py").touch()
    assert offered("n") == ["new.py"]
    (folder / "next.py").touch()
    assert offered("n") == offered("NE") == ["new.py", "next.py"]
