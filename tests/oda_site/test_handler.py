"""The handler of HTTP requests, called as a server calls it. These also pin what it assumes of Django's."""

import asyncio
import threading

import pytest
from asgiref.sync import iscoroutinefunction
from asgiref.testing import ApplicationCommunicator
from django.contrib.auth.decorators import login_not_required
from django.http import HttpResponse
from django.urls import path

from oda_site import handler
from oda_site.health import health

let_go = threading.Event()
threads_of_request = []


@login_not_required
def slow(request):
    let_go.wait(60)
    return HttpResponse()


@login_not_required
def quick(request):
    threads_of_request.append(threading.current_thread())
    return HttpResponse()


def noting_its_thread(get_response):
    def middleware(request):
        threads_of_request.append(threading.current_thread())
        assert not iscoroutinefunction(get_response)
        return get_response(request)

    return middleware


noting_its_thread.async_capable = True
urlpatterns = [path("slow/", slow), path("quick/", quick), path("health/", health)]
pytestmark = pytest.mark.urls(__name__)


async def status_of(application, address):
    scope = {"type": "http", "method": "GET", "path": address, "headers": [(b"host", b"localhost")]}
    request = ApplicationCommunicator(application, scope)
    await request.send_input({"type": "http.request"})
    started = await request.receive_output(30)
    await request.wait(30)
    return started["status"]


@pytest.mark.parametrize(("address", "slow_after"), [("/quick/", 0.01), ("/health/", 600)])
def test_slow_requests_hold_up_no_other(on_loop, monkeypatch, address, slow_after):
    monkeypatch.setattr(handler, "SLOW_AFTER_SECONDS", slow_after)

    async def beside_slow_requests(application):
        let_go.clear()
        waiting = [asyncio.create_task(status_of(application, "/slow/")) for _ in range(2 * handler.PAGES_AT_ONCE)]
        await asyncio.sleep(0.05)
        try:
            return await status_of(application, address)
        finally:
            let_go.set()
            await asyncio.gather(*waiting)

    assert on_loop(beside_slow_requests(handler.PageHandler())) == 200


def test_a_crowd_of_slow_pages_is_let_in_a_few_at_a_time(on_loop, monkeypatch):
    monkeypatch.setattr(handler, "SLOW_AFTER_SECONDS", 0)
    monkeypatch.setattr(handler, "STUCK_AFTER_SECONDS", 600)

    async def behind_a_crowd(application):
        let_go.clear()
        crowd = [asyncio.create_task(status_of(application, "/slow/")) for _ in range(handler.SLOW_PAGES_AT_ONCE)]
        await asyncio.sleep(0.1)
        page = asyncio.create_task(status_of(application, "/quick/"))
        health = await status_of(application, "/health/")
        _, waiting = await asyncio.wait([page], timeout=0.2)
        let_go.set()
        await asyncio.gather(*crowd)
        return health, waiting == {page}, await page

    assert on_loop(behind_a_crowd(handler.PageHandler())) == (200, True, 200)


def test_quick_requests_take_turns(on_loop):
    turnstile = handler.Turnstile(places=2, slow_after=600)
    inside = []
    crowds = []

    async def visit():
        async with turnstile.entered():
            inside.append(None)
            await asyncio.sleep(0)
            crowds.append(len(inside))
            inside.pop()

    async def rush():
        await asyncio.gather(*(visit() for _ in range(9)))

    on_loop(rush())
    assert (len(crowds), max(crowds)) == (9, 2)


def test_middleware_and_view_share_one_thread(on_loop, settings):
    noting = f"{__name__}.noting_its_thread"
    settings.MIDDLEWARE = [noting, *settings.MIDDLEWARE, noting]
    threads_of_request.clear()
    assert on_loop(status_of(handler.PageHandler(), "/quick/")) == 200
    assert (len(threads_of_request), len(set(threads_of_request))) == (3, 1)
