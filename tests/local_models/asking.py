from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from tests.support.pictures import picture
from tests.support.waiting import eventually


def send(chat, text, **data):
    """A model on one busy core takes minutes to read its instructions."""
    chat.start(text, **data)
    eventually(lambda: not chat.turns[-1].running, patience=600, every=0.5)
    return chat.turns[-1]


def send_picture(chat, text):
    stored = chat.client.post(reverse("upload"), {"file": SimpleUploadedFile("dot.png", picture())}).json()
    return send(chat, text, attachment=stored["id"])


def assert_answered(turn):
    """So small a model may ramble up to its output limit, which Oda rightly reports."""
    assert turn.state == "completed" or "output limit" in turn.error, turn.error
    assert turn.last_answer().strip()
    assert turn.usage.input > 0


def in_settings(chat, action, **fields):
    return chat.client.post(reverse("language_model") + action, fields).text
