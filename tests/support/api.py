"""Uses the HTTP API with a token, as a script does."""

import json
import uuid

from django.test import Client

from sessions_app.actions.setup import api_tokens


class Script:
    def __init__(self, user, *, full_access=False, days=None, **headers):
        self.token = api_tokens.create(user, uuid.uuid4().hex, days=days, full_access=full_access)
        self.headers = {"Host": "localhost", "Authorization": f"Bearer {self.token}"} | headers
        self.client = Client(enforce_csrf_checks=True, headers=self.headers)

    def get(self, path, **headers):
        return self.client.get(f"/api/v1/{path}", headers=headers)

    def post(self, path, key="", **body):
        return self.client.post(f"/api/v1/{path}", body, "application/json", headers={"Idempotency-Key": key})

    def do(self, path, key="", **body):
        response = self.post(path, key, **body)
        assert response.status_code < 300, response.text
        return response.json()


def refusal(response):
    """Returns the status and the code of a refusal."""
    assert response.json().keys() == {"code", "message"}, response.text
    assert response.json()["message"]
    return response.status_code, response.json()["code"]


def events_in(lines):
    """Yields each server-sent event with its id."""
    for line in lines:
        field, _, value = line.partition(": ")
        if field == "id":
            event_id = value
        elif field == "data":
            yield event_id, json.loads(value)
