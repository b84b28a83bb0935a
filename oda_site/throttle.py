"""What django-axes needs to know to slow the guessing of passwords."""

import ipaddress
import unicodedata
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

# One subscriber gets a whole network of IPv6 addresses.
IPV6_PREFIX = 64


def client_address(request: HttpRequest) -> str | None:
    """Behind a proxy, the last forwarded address: the proxy wrote that one, and the client any before it."""
    candidates = [request.META.get("REMOTE_ADDR", "")]
    if settings.ODA_PUBLIC_URL:
        forwarded = request.headers.get("X-Forwarded-For", "").split(",")
        candidates.insert(0, forwarded[-1].strip())
    for candidate in candidates:
        with suppress(ValueError):
            return _subscriber_of(ipaddress.ip_address(candidate))
    return None


def _subscriber_of(address: ipaddress.IPv4Address | ipaddress.IPv6Address) -> str:
    if isinstance(address, ipaddress.IPv4Address):
        return str(address)
    if address.ipv4_mapped:
        return str(address.ipv4_mapped)
    network = ipaddress.IPv6Network((int(address), IPV6_PREFIX), strict=False)
    return str(network.network_address)


def typed_name(request: HttpRequest, credentials: dict[str, Any] | None) -> str:
    """As the form reads it, or each way of spelling one name would get tries of its own."""
    name = (credentials or {}).get("username") or request.POST.get("username", "")
    return unicodedata.normalize("NFKC", name.strip())


def locked_out(request: HttpRequest, response: HttpResponse | None, credentials: object) -> HttpResponse:
    minutes = settings.AXES_COOLOFF_TIME.seconds // 60
    reason = f"The password was wrong too many times. Try again in {minutes} minutes, or ask an administrator."
    return render(request, "refusal.html", {"reason": reason}, status=429)
