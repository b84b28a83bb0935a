import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from sessions_app.agents.llm import error_texts
from sessions_app.models import ModelLimits
from tests.support.model_server import Failure
from tests.support.models import notes_in
from tests.support.pictures import picture

LLAMA_CPP = "image input is not supported - hint: if this is unexpected, you may need to provide the mmproj"


def refuse_pictures(model, failure):
    model.objection = lambda body: "image_url" in json.dumps(body) and failure


def send_picture(chat, name):
    stored = chat.client.post(reverse("upload"), {"file": SimpleUploadedFile(name, picture())}).json()
    return chat.send("What is this?", attachment=stored["id"])


def requests_with_pictures(model):
    return sum("image_url" in json.dumps(request) for request in model.requests)


def test_a_text_only_model_is_found_out_once_and_each_picture_is_named_once(chat, model, make_chat, owner):
    refuse_pictures(model, Failure(500, LLAMA_CPP))
    assert send_picture(chat, "first.png").state == "completed"
    assert "This picture was left out" in model.last_seen
    assert chat.send("And now?").state == "completed"
    assert send_picture(chat, "second.png").state == "completed"
    assert notes_in(chat) == [
        "scripted cannot see pictures. Oda goes on without first.png.",
        "scripted cannot see pictures. Oda goes on without second.png.",
    ]
    assert "without second.png" in chat.page()
    assert send_picture(make_chat(owner, None), "third.png").state == "completed"
    assert requests_with_pictures(model) == 1


def test_a_picture_from_read_image_does_not_block_the_turn_and_another_model_still_sees_it(
    chat, model, folder, settings
):
    (folder / "chart.png").write_bytes(picture())
    refuse_pictures(model, Failure(404, "No endpoints found that support image input"))
    assert chat.call("read_image", file_path="chart.png").state == "settled"
    chat.send("Again")
    assert "read_image" not in [tool["function"]["name"] for tool in model.requests[-1]["tools"]]
    refuse_pictures(model, None)
    settings.ODA_MODEL = "openai-compatible:sighted"
    chat.send("Look now")
    assert "image_url" in model.last_seen


def test_one_bad_picture_neither_blocks_the_chat_nor_marks_the_model(chat, model):
    refuse_pictures(model, Failure(400, "Could not process image"))
    assert send_picture(chat, "odd.png").state == "completed"
    assert chat.send("And now?").state == "completed"
    assert ["Could not process image" in note for note in notes_in(chat)] == [True]
    assert not ModelLimits.objects.exists()


@pytest.mark.parametrize(
    ("message", "is_text_only"),
    [
        ("unknown variant `image_url`, expected `text`", True),
        ("Invalid content type. image_url is only supported by certain models.", True),
        ("Model does not support images. Please use a model that does.", True),
        ("Qwen/Qwen3-8B is not a multimodal model", True),
        ("this model does not support image input", True),
        ("image exceeds 5 MB maximum", False),
        ("You uploaded an unsupported image.", False),
    ],
)
def test_a_models_limit_is_told_from_a_pictures_fault(message, is_text_only):
    assert bool(error_texts.TEXT_ONLY.search(message)) == is_text_only
