from django.urls import reverse


def save(chat, text):
    return chat.client.post(reverse("save_instructions"), {"instructions": text})


def test_personal_instructions_reach_their_owners_chats_alone(chat, make_chat, outsider, model):
    assert "Saved" in save(chat, "Be brief.\r\n</textarea>\0").text
    assert "Be brief.\n&lt;/textarea&gt;" in chat.client.get(reverse("settings")).text
    assert save(chat, "x" * 10_001).status_code == 422

    chat.send("Hello")
    assert r"for all their chats:\nBe brief.\n</textarea>" in model.last_seen
    make_chat(outsider, None).send("Hello")
    assert "Be brief." not in model.last_seen
