"""Walks the URLconf and the socket routes, so a new route is held to these rules without anyone adding it."""

import re
from urllib.parse import urlencode

import pytest
from channels.testing import WebsocketCommunicator
from django.apps import apps
from django.conf import settings
from django.db import connection, transaction
from django.test import Client
from django.urls import resolve

from oda_site.asgi import application
from sessions_app.actions.sharing import shares
from sessions_app.models import Account
from tests.oda_site.routes import api_routes, page_routes, shared_things, socket_routes, things_of
from tests.support.api import Script
from tests.support.waiting import eventually

PUBLIC = {
    "/sign-in/",
    "/sign-in/%(user_id)s/%(token)s/",
    "/invitation/%(uidb64)s/%(token)s/",
    "/health/",
}
PRIVATE_WORDS = "gooseberry"
CSRF = "a" * 32


def browser_of(user, *, csrf=CSRF, **headers):
    client = Client(enforce_csrf_checks=True, headers={"Host": "localhost", "X-CSRFToken": csrf} | headers)
    client.cookies[settings.CSRF_COOKIE_NAME] = CSRF
    if user:
        client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    return client


def statuses(client, address, methods=("get", "post")):
    return {getattr(client, method)(address).status_code for method in methods}


def all_rows():
    ours = (model for app in ("sessions_app", "review_app") for model in apps.get_app_config(app).get_models())
    # In SQL, since one test reads them all after each of some hundred requests.
    with connection.cursor() as cursor:

        def rows_of(model):
            cursor.execute(f"SELECT * FROM {model._meta.db_table} ORDER BY {model._meta.pk.column}")
            return cursor.fetchall()

        return {model: rows_of(model) for model in ours if model is not Account}


@pytest.fixture
def owned(chat):
    things = things_of(chat, PRIVATE_WORDS)
    # A turn's last act is to index its entries, which would pass for a change made by a request.
    eventually(lambda: chat.session.indexed_seq == chat.session.last_seq)
    return things


@pytest.fixture
def values(owned):
    return shared_things() | owned


@pytest.fixture
def colleague(outsider):
    """Trusted, so that nothing but ownership stands between them and the owner's things."""
    Account.objects.create(user=outsider, trusted=True)
    return outsider


def test_someone_signed_out_is_sent_to_sign_in(values):
    client, before = browser_of(None), all_rows()
    for route in page_routes():
        for method in (client.get, client.post) if route.template not in PUBLIC else ():
            response = method(route.address(values))
            if response.status_code != 405:
                assert response.get("Location", "").startswith(("/sign-in/?", "/admin/login/?")), route
    assert all_rows() == before


@pytest.mark.slow
@pytest.mark.parametrize(
    "forged", [{"csrf": ""}, {"Origin": "https://elsewhere.example"}, {"Origin": "http://localhost:3000"}], ids=str
)
def test_a_request_without_the_token_or_from_another_origin_is_refused(owner, values, forged):
    client = browser_of(owner, **forged)
    for route in page_routes():
        assert statuses(client, route.address(values), ["post", "put", "delete"]) == {403}, route


@pytest.mark.slow
def test_a_foreign_host_is_refused(owner, values):
    client = browser_of(owner, Host="elsewhere.example")
    for route in page_routes():
        assert statuses(client, route.address(values)) == {400}, route


@pytest.mark.slow
def test_a_get_changes_nothing_since_it_needs_no_token(owner, values):
    client, before = browser_of(owner), all_rows()
    for route in page_routes():
        client.get(route.address(values))
        assert all_rows() == before, route


@pytest.mark.slow
def test_the_admin_site_is_for_staff(colleague, values):
    client = browser_of(colleague)
    for route in page_routes():
        if route.template.startswith("/admin/"):
            assert client.get(route.address(values), follow=True).status_code == 403, route


# The sample entry is no report of a restore, no desktop is there, and no folder, run or pair of attempts is named.
NEED_MORE_THAN_IDS = re.compile(r"/(undo|restore-the-rest|desktop|folder)/$|file_id|/attempts/compare/|/git-run/")


@pytest.mark.slow
def test_another_persons_things_are_not_found(owner, colleague, owned, values):
    personal = [route for route in page_routes() if owned.keys() & route.parameters]
    client, before = browser_of(colleague), all_rows()
    for route in personal:
        assert statuses(client, route.address(values)) - {405} == {404}, route
    assert all_rows() == before

    # The same addresses are found for their owner, so it was not a wrong id that hid them.
    client = browser_of(owner)
    unfound = []
    for route in sorted(personal, key=lambda route: "delete" in route.template):
        with transaction.atomic():
            found = statuses(client, f"{route.address(values)}?path=README.md") - {404, 405}
            transaction.set_rollback(True)
        if not found:
            unfound.append(route.template)
    assert [template for template in unfound if not NEED_MORE_THAN_IDS.search(template)] == []


# All that a reviewer may use. A view joins this list only if it gives nothing but the chat's record.
FOR_REVIEWERS = {
    *("chat", "version", "turns", "entry", "activity", "attachment", "step_body", "step_inspect", "step_copy"),
    *("review", "rest_of_card", "review_tree", "review_file", "comparison", "review_notes"),
    *("review_moves", "review_check"),
    *("add_comment", "threads", "reply_to_thread", "resolve_thread", "reopen_thread", "verdict"),
}


@pytest.mark.slow
def test_a_reviewer_gets_the_record_alone_and_a_former_one_nothing(chat, colleague, owned, values):
    personal = [route for route in page_routes() if owned.keys() & route.parameters]
    share = shares.share(chat.session, colleague)
    client = browser_of(colleague)
    served = [route for route in personal if resolve(route.address(values)).url_name in FOR_REVIEWERS]
    served = [route for route in served if "extent" not in route.parameters]
    before = all_rows()
    for route in set(personal) - set(served):
        assert statuses(client, f"{route.address(values)}?path=README.md") - {405} == {404}, route
    for route in set(page_routes()) - set(personal):
        assert PRIVATE_WORDS.encode() not in client.get(f"{route.address(values)}?q=goose").getvalue(), route
    assert all_rows() == before
    for route in served:
        assert statuses(client, route.address(values)) - {405} <= {200, 204, 302, 422}, route

    shares.take_back(chat.session, share.pk)
    before = all_rows()
    for route in served:
        assert statuses(client, route.address(values)) - {405} == {404}, route
    assert all_rows() == before


@pytest.mark.slow
def test_a_chat_of_ones_own_is_no_way_to_another_persons_things(colleague, make_chat, scratch, owned, values):
    (scratch / "theirs").mkdir()
    own_chat = make_chat(colleague, scratch / "theirs")
    own_chat.call("write", file_path="own.txt", content="own\n")
    eventually(lambda: own_chat.session.indexed_seq == own_chat.session.last_seq)
    client, before = browser_of(colleague), all_rows()
    query = urlencode({name.removesuffix("_id"): value for name, value in owned.items()} | {"path": "own.txt"})
    for route in page_routes():
        address = route.address(values | {"chat_id": own_chat.id})
        assert PRIVATE_WORDS.encode() not in client.get(f"{address}?{query}&q=goose").getvalue(), route
        if (owned.keys() - {"chat_id"}) & set(route.parameters):
            client.post(address, {"text": "Changed", "answer": "allow"})
    changed = {model.__name__ for model, rows in all_rows().items() if rows != before[model]}
    assert changed <= {"Session"}


# With these, a request gets as far as looking for what its address names.
API_BODIES = {
    "messages": {"prompt": "Changed"},
    "%(approval_id)s": {"answer": "allow"},
    "rewind": {"turn": 1},
    "commit": {"message": "Changed"},
}
PUBLIC_IN_API = {"/api/v1/", "/api/v1/openapi.json"}


def api_statuses(client, route, values):
    address = route.address(values)
    body = API_BODIES.get(route.template.rpartition("/")[2], {})
    responses = [client.get(address), client.post(address, body, content_type="application/json")]
    for response in responses:
        assert response.status_code < 400 or response.json().keys() == {"code", "message"}, route
    return {response.status_code for response in responses} - {405}


@pytest.mark.slow
def test_a_cookie_opens_no_api_route_and_a_token_no_page(owner, values):
    browser, script, before = browser_of(owner), Script(owner, full_access=True).client, all_rows()
    for route in api_routes():
        assert route.template in PUBLIC_IN_API or api_statuses(browser, route, values) == {401}, route
    for route in page_routes():
        if route.template not in PUBLIC and (response := script.get(route.address(values))).status_code != 405:
            assert response["Location"].startswith(("/sign-in/?", "/admin/login/?")), route
    assert all_rows() == before


@pytest.mark.slow
def test_the_api_finds_only_the_tokens_own_things_and_answers_only_odas_host(chat, owner, colleague, owned, values):
    personal = [route for route in api_routes() if route.parameters]
    shares.share(chat.session, colleague)
    theirs = Script(colleague, full_access=True).client
    theirs.cookies = browser_of(owner).cookies
    elsewhere, before = Script(owner, Host="elsewhere.example").client, all_rows()
    for route in personal:
        assert api_statuses(theirs, route, values) == {404}, route
    for route in api_routes():
        assert api_statuses(elsewhere, route, values) == {400}, route
        assert PRIVATE_WORDS not in theirs.get(route.address(values)).text, route
    assert all_rows() == before

    own = Script(owner).client
    for route in personal:
        with transaction.atomic():
            assert api_statuses(own, route, values).isdisjoint({401, 404}), route
            transaction.set_rollback(True)


def test_a_socket_opens_only_for_its_owner_or_a_reviewer_from_odas_own_page(
    chat, owner, colleague, owned, values, on_loop
):
    async def opens(address, cookie, origin, host):
        headers = {"cookie": cookie, "origin": origin, "host": host}
        sent = [(name.encode(), value.encode()) for name, value in headers.items() if value]
        socket = WebsocketCommunicator(application, address, sent)
        accepted, _ = await socket.connect(60)
        await socket.disconnect(timeout=60)
        return accepted

    def opens_for(user, route, origin="http://localhost", host="localhost"):
        cookie = "; ".join(f"{name}={morsel.value}" for name, morsel in browser_of(user).cookies.items())
        return on_loop(opens(route.address(values), cookie, origin, host))

    for route in socket_routes():
        assert opens_for(owner, route), route
        assert not opens_for(None, route), route
        for origin in ("", "null", "https://elsewhere.example", "http://localhost:3000"):
            assert not opens_for(owner, route, origin), (route, origin)
        assert not opens_for(owner, route, "http://elsewhere.example", "elsewhere.example"), route
        assert opens_for(colleague, route) == owned.keys().isdisjoint(route.parameters), route
        share = shares.share(chat.session, colleague)
        assert opens_for(colleague, route) == ("/terminal/" not in route.template), route
        shares.take_back(chat.session, share.pk)
        assert opens_for(colleague, route) == owned.keys().isdisjoint(route.parameters), route
