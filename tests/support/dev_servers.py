"""Real apps for a chat to run."""

import sys
from textwrap import dedent

from sessions_app.models import OpenPort
from tests.support.waiting import eventually

DJANGO_APP = dedent(
    """\
    import sys
    from django.conf import settings
    from django.core.management import execute_from_command_line
    from django.http import HttpResponse
    from django.shortcuts import redirect
    from django.template import RequestContext, Template
    from django.urls import path

    PAGE = """
    + '"""'
    + """<!doctype html><html lang="en"><head><title>Shop</title></head><body>
    <h1>{{ greeting }}</h1>
    <form method="post">{% csrf_token %}<input name="name" aria-label="Name"><button class="buy">Buy now</button></form>
    <a href="/broken/">Broken page</a></body></html>"""
    + '"""'
    + """

    def home(request):
        if request.method == "POST":
            request.session["name"] = request.POST["name"]
            return redirect(request.build_absolute_uri("/?signed-in"))
        greeting = f"Welcome {request.session.get('name', 'stranger')}"
        return HttpResponse(Template(PAGE).render(RequestContext(request, {"greeting": greeting})))

    def broken(request):
        return HttpResponse("<script>console.error('No <b>price</b>'); total()</script><p>Basket</p>")

    def cookies(request):
        return HttpResponse(" ".join(sorted(request.COOKIES)) or "none")

    urlpatterns = [path("", home), path("broken/", broken), path("cookies/", cookies)]
    if not settings.configured:
        settings.configure(
            DEBUG=True,
            SECRET_KEY="shop",
            ROOT_URLCONF=__name__,
            SESSION_ENGINE="django.contrib.sessions.backends.signed_cookies",
            TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates"}],
            MIDDLEWARE=[
                "django.middleware.gzip.GZipMiddleware",
                "django.contrib.sessions.middleware.SessionMiddleware",
                "django.middleware.csrf.CsrfViewMiddleware",
                "django.middleware.clickjacking.XFrameOptionsMiddleware",
            ],
        )
        execute_from_command_line(sys.argv)
"""
)


def django_command(folder, port):
    (folder / "shop.py").write_text(DJANGO_APP)
    return f"{sys.executable} -B shop.py runserver {port}"


def open_ports(chat):
    return list(OpenPort.of(chat.id).values_list("port", flat=True))


def serve(chat, command, port):
    """Starts a server as a background job, and returns its step once the port is known."""
    step = chat.call("bash", command=command, description="Start the app", run_in_background=True)
    eventually(lambda: port in open_ports(chat))
    return step
