import warnings

import django

django.setup()

from channels.auth import AuthMiddlewareStack  # noqa: E402
from channels.generic.websocket import AsyncWebsocketConsumer  # noqa: E402
from channels.routing import ProtocolTypeRouter, URLRouter  # noqa: E402
from django.urls import re_path  # noqa: E402

from oda_site.handler import PageHandler  # noqa: E402
from sessions_app.urls import socket_patterns  # noqa: E402

# WhiteNoise and FileResponse hand over ordinary files, which Django then reads on a thread. That suits us.
warnings.filterwarnings("ignore", "StreamingHttpResponse must consume synchronous iterators")


class NoSuchSocket(AsyncWebsocketConsumer):
    async def connect(self) -> None:
        await self.close()


sockets = URLRouter([*socket_patterns, re_path("", NoSuchSocket.as_asgi())])  # type: ignore[arg-type,list-item]
application = ProtocolTypeRouter({"http": PageHandler(), "websocket": AuthMiddlewareStack(sockets)})
