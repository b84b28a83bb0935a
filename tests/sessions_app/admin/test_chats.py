import re

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.test.utils import CaptureQueriesContext

from review_app.diffs.ranges import RETIRED

LISTS = [f"/admin/sessions_app/{name}/" for name in ("session", "version", "turn", "step", "dailyusage")]
TURNS = "/admin/sessions_app/turn/"
MARKUP = "<img src=x onerror=alert(1)>"


def write_files(chat, model, names, prompt="Write them"):
    model.will_call_all(*(("write", {"file_path": name, "content": f"text of {name}\n"}) for name in names))
    return chat.send(prompt)


def pages_of(turn):
    rows = {"session": turn.session_id, "version": turn.version_id, "turn": turn.pk, "step": turn.steps.first().pk}
    return [*LISTS, "/admin/auth/user/", *(f"/admin/sessions_app/{name}/{pk}/change/" for name, pk in rows.items())]


def queries_for(client, address):
    client.get(address)  # Content types and each chat's secrets are looked up once.
    with CaptureQueriesContext(connection) as queries:
        assert client.get(address).status_code == 200
    return len(queries)


def test_staff_see_a_turns_prompt_steps_and_comparison(chat, model, as_staff):
    model.will_call_all(
        ("read", {"file_path": "README.md"}),
        ("edit", {"file_path": "README.md", "old_string": "Sample", "new_string": "Shop"}),
    )
    turn = chat.send("Rename the project")
    page = as_staff.get(f"{TURNS}{turn.pk}/change/").text
    assert "Rename the project" in page
    assert re.findall(r'/step/\d+/change/">(\w+)<', page) == ["read", "edit"]
    assert "1 file, +1 -1" in page
    assert re.search(r"<del[^>]*>.*Sample.*</del>.*<ins[^>]*>.*Shop.*</ins>", page)


def test_every_file_and_row_of_a_large_turn_can_be_reached(chat, as_staff):
    step = chat.call("bash", command="seq 400 > a; for n in $(seq 10 34); do echo $n > f$n; done", description="Make")
    address = f"{TURNS}{step.turn_id}/change/"
    first = as_staff.get(address).text
    assert re.search(r"<h3>\s*f34", as_staff.get(address, {"page": 2}).text)
    assert 'data-new="400"' not in first
    assert 'data-new="400"' in as_staff.get(address + re.search(r'href="(\?file=\w+)', first)[1]).text


@pytest.mark.slow
def test_more_rows_cost_no_more_queries(chat, make_chat, model, folder, as_owner, masks_never_age):
    small = [queries_for(as_owner, address) for address in pages_of(write_files(chat, model, ["one"]))]
    for name in "abc":
        other = make_chat(User.objects.create_user(name), folder)
        turn = write_files(other, model, [f"{name}{number}" for number in range(6)])
    assert [queries_for(as_owner, address) for address in pages_of(turn)] == small


def test_what_people_and_models_wrote_stays_text_and_nothing_is_inline(chat, model, as_owner):
    for address in pages_of(write_files(chat, model, [MARKUP], prompt=MARKUP)):
        response = as_owner.get(address)
        assert MARKUP not in response.text
        assert "unsafe-inline" not in response["Content-Security-Policy"]
        assert not re.search(r"<style|<[^>]* style=|<script(?![^>]* src=)", response.text), address


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ({"q": "gooseberry"}, ["Pick gooseberry"]),
        ({"q": "basket.txt"}, ["Fill it"]),
        ({"changes": "none"}, ["Pick gooseberry"]),
        ({"changes": "kept", "state__exact": "completed"}, ["Fill it"]),
        ({"q": "basket.txt", "changes": "none"}, []),
    ],
)
def test_turns_are_found_by_search_and_filter(chat, model, as_staff, query, found):
    write_files(chat, model, ["basket.txt"], prompt="Fill it")
    chat.send("Pick gooseberry")
    assert re.findall(r'field-glimpse">([^<]*)<', as_staff.get(TURNS, query).text) == found


@pytest.mark.slow
def test_every_link_and_search_of_a_list_works(chat, model, as_staff):
    write_files(chat, model, ["a"])
    for address in [*LISTS, "/admin/auth/user/"]:
        page = as_staff.get(address).text
        links = {*re.findall(r'href="(/admin/[^"]*\?[^"]*)"', page), f"{address}?q=not-an-id"}
        for link in links | {address + query for query in re.findall(r'href="(\?[^"]*)"', page)}:
            assert as_staff.get(link.replace("&amp;", "&")).status_code == 200, link


def test_not_even_a_superuser_changes_or_deletes_the_record(chat, model, as_owner):
    for address in pages_of(write_files(chat, model, ["a"]))[-4:]:
        assert as_owner.post(address, {"title": "Changed"}).status_code == 403
        assert as_owner.post(address.replace("/change/", "/delete/"), {"post": "yes"}).status_code == 403


@pytest.mark.parametrize("kind", ["turn", "session"])
def test_retiring_asks_first_and_then_leaves_the_card(chat, model, as_owner, as_staff, kind):
    turn = write_files(chat, model, ["a"])
    address, page = f"/admin/sessions_app/{kind}/", f"{TURNS}{turn.pk}/change/"
    choice = {"action": "retire", "index": 0, "_selected_action": turn.pk if kind == "turn" else chat.id}
    as_staff.post(address, choice | {"confirmed": "Retire"})
    assert "This retires 1 turn." in as_owner.post(address, choice).text
    assert RETIRED not in as_owner.get(page).text
    assert "Retired 1 turn" in as_owner.post(address, choice | {"confirmed": "Retire"}, follow=True).text
    assert RETIRED in as_owner.get(page).text
    assert "1 file, +1 -0, retired" in as_owner.get(page).text
