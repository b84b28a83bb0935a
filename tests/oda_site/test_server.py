"""What `oda serve` does beneath Django. These also pin what Oda assumes of Daphne and Twisted."""

import hashlib
import http.client
import json
import re
import socket
from pathlib import Path

import httpx2
import pytest
from django.conf import settings
from django.contrib.auth.models import User
from websockets.sync.client import connect

from sessions_app.models import Attachment
from tests.support.server import Server

MIB = 1024 * 1024
CSRF = "a" * 32
UPLOAD = "multipart/form-data; boundary=x"
FORM = "application/x-www-form-urlencoded"


pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture(scope="module")
def server(django_db_setup, django_db_blocker, model_server):
    with django_db_blocker.unblock():
        # A server needs an owner to start, and each test makes its own.
        User.objects.create_superuser("first")
        started = Server(**model_server.environment, ODA_CONTEXT_WINDOW="10000000")
        User.objects.all().delete()
    with started:
        yield started
        assert started.take_log() == ""


def headers_of(chat):
    sign_in = chat.client.cookies[settings.SESSION_COOKIE_NAME].value
    cookies = f"{settings.SESSION_COOKIE_NAME}={sign_in}; {settings.CSRF_COOKIE_NAME}={CSRF}"
    return {"Cookie": cookies, "X-CSRFToken": CSRF, "HX-Request": "true"}


def peak_memory(server):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) * 1024


def answer_on(connection):
    answer = http.client.HTTPResponse(connection)
    answer.begin()
    return answer.status, answer.read().decode()


def start_post(server, *headers):
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=60)
    connection.sendall("\r\n".join(["POST /attachments/ HTTP/1.1", "Host: 127.0.0.1", *headers, "", ""]).encode())
    return connection


@pytest.mark.slow
def test_large_bodies_arrive_whole_and_take_little_memory(server, chat):
    content = bytes(range(256)) * (30 * MIB // 256)
    with httpx2.Client(base_url=server.url, headers=headers_of(chat), timeout=60) as browser:
        browser.post("/attachments/", files={"file": ("small.bin", b"\0")})
        before = peak_memory(server)
        uploaded = browser.post("/attachments/", files={"file": ("large.bin", content)})
        assert peak_memory(server) - before < 50 * MIB
        too_long = browser.post(chat.url("send", 1), data={"text": "发" * 400_000})
    assert "The message is larger than 1 MB" in too_long.text
    with Attachment.objects.get(pk=uploaded.json()["id"]).file as stored:
        assert hashlib.sha256(stored.read()).digest() == hashlib.sha256(content).digest()


@pytest.mark.parametrize(("content_type", "limit"), [(UPLOAD, "32 MiB"), (FORM, "1 MB")])
@pytest.mark.parametrize("expectation", [[], ["Expect: 100-continue"]])
def test_a_body_past_the_limit_is_refused_before_it_is_sent(server, content_type, limit, expectation):
    with start_post(server, f"Content-Type: {content_type}", f"Content-Length: {200 * MIB}", *expectation) as post:
        assert post.recv(12, socket.MSG_PEEK) == b"HTTP/1.1 413"
        assert f"larger than {limit}" in answer_on(post)[1]


def test_a_body_without_a_length_is_refused_once_it_passes_the_limit(server):
    with start_post(server, f"Content-Type: {FORM}", "Transfer-Encoding: chunked") as post:
        for _ in range(17):
            post.sendall(b"%x\r\n%s\r\n" % (MIB, b"x" * MIB))
        assert answer_on(post)[0] == 413


@pytest.mark.slow
def test_a_client_that_reads_only_after_sending_everything_gets_the_reason(server):
    answer = httpx2.post(f"{server.url}/attachments/", files={"file": ("large.bin", bytes(33 * MIB))}, timeout=60)
    assert answer.status_code == 413
    assert answer.text.startswith("That file is larger than 32 MiB.")


@pytest.mark.slow
def test_a_socket_carries_more_than_a_mebibyte_at_once(server, chat, settings):
    settings.ODA_CONTEXT_WINDOW = 10_000_000
    address = f"ws://127.0.0.1:{server.port}{chat.url('version', 1)}live/"
    chat.send("发" * 200_000 + " the end")
    with connect(address, origin=server.url, additional_headers=headers_of(chat), max_size=None) as page:
        while "the end" not in (message := page.recv(60)):
            pass
    assert len(message) > MIB
    assert json.loads(message)
