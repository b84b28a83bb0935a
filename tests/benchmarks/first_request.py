"""The size of a chat's first request, with every tool on offer: `python -m tests.benchmarks.first_request`."""

import json

from tests.benchmarks.harness import new_chat, new_repository, set_up_django
from tests.support.first_request import EVERY_TOOL, size_of_first_request
from tests.support.model_server import ScriptedModel
from tests.support.server import Server


def measure() -> dict:
    set_up_django()
    from django.conf import settings

    with ScriptedModel() as model, Server(**model.environment, **EVERY_TOOL):
        vars(settings).update(model.environment)
        folder = new_repository()
        size = size_of_first_request(new_chat(model, folder), model, folder)
        model.shutdown()
    return {"first_request_bytes": size, "tools": len(model.requests[-1]["tools"])}


if __name__ == "__main__":
    print(json.dumps(measure()))
