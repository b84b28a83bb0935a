import gc

from sessions_app.agents import preloading
from sessions_app.agents.llm.providers import endpoint_for
from tests.support.waiting import eventually


def test_typing_readies_the_chats_model_and_asks_it_nothing(chat, model):
    endpoint_for.cache_clear()
    chat.post("typing_began")
    eventually(lambda: endpoint_for.cache_info().currsize and not preloading.importing.locked(), patience=60)
    assert gc.isenabled()
    assert not model.requests
    assert chat.send("Hello").state == "completed"
    assert endpoint_for.cache_info().misses == 1


def test_typing_is_no_error_without_a_usable_model(chat, settings):
    settings.ODA_MODEL = ""
    assert chat.post("typing_began").status_code == 204
