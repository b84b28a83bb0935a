import asyncio
import warnings
from contextlib import nullcontext

import django
from asgiref.sync import sync_to_async
from django.core.handlers.asgi import ASGIHandler
from django.http import HttpRequest, HttpResponseBase

django.setup()

from channels.auth import AuthMiddlewareStack  # noqa: E402
from channels.generic.websocket import AsyncWebsocketConsumer  # noqa: E402
from channels.routing import ProtocolTypeRouter, URLRouter  # noqa: E402
from django.urls import re_path  # noqa: E402

from sessions_app.urls import socket_patterns  # noqa: E402

# WhiteNoise and FileResponse hand over ordinary files, which Django then reads on a thread. That suits us.
warnings.filterwarnings("ignore", "StreamingHttpResponse must consume synchronous iterators")


class Pages(ASGIHandler):
    """Gives a request to its thread once. Django's own handler goes back to the busy event loop at each middleware."""

    # A rush of pages waits here, which leaves connections and time for sockets, and for Send, Stop and approvals.
    _reading = asyncio.Semaphore(6)

    def load_middleware(self, is_async: bool = False) -> None:
        super().load_middleware(is_async=False)

    async def get_response_async(self, request: HttpRequest) -> HttpResponseBase:
        async with self._reading if request.method == "GET" else nullcontext():
            return await sync_to_async(self.get_response)(request)


class NoSuchSocket(AsyncWebsocketConsumer):
    async def connect(self) -> None:
        await self.close()


sockets = URLRouter([*socket_patterns, re_path("", NoSuchSocket.as_asgi())])  # type: ignore[arg-type,list-item]
application = ProtocolTypeRouter({"http": Pages(), "websocket": AuthMiddlewareStack(sockets)})
