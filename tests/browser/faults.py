"""Collects what goes wrong in a browser: errors in the console, and scripts, styles and images that did not load."""

ASSETS = {"script", "stylesheet", "image", "font"}
# Chromium and htmx log every refusal and every lost connection, which tests cause on purpose.
ON_PURPOSE = ("status of 4", "WebSocket", "net::ERR", "[object Event]", "htmx:sendError", "htmx:afterRequest")
# Leaving a page cancels its requests. So does a style that gets an error page, which the console reports.
CANCELLED = "net::ERR_ABORTED"


class Faults:
    def __init__(self, context):
        self.found = []
        context.on("console", self._note_message)
        context.on("weberror", self._note_error)
        context.on("response", self._note_response)
        context.on("requestfailed", self._note_failure)

    def assert_none(self):
        """Fails if there has been a fault since the last call."""
        found, self.found = self.found, []
        assert not found, "\n".join(found)

    def _note_message(self, message):
        if message.type == "error" and not any(words in message.text for words in ON_PURPOSE):
            self.found.append(message.text)

    def _note_error(self, error):
        self.found.append(str(error.error))

    def _note_response(self, response):
        if response.status >= 400:
            self._note_missing(response.request, f"HTTP {response.status}")

    def _note_failure(self, request):
        if request.failure != CANCELLED:
            self._note_missing(request, request.failure)

    def _note_missing(self, request, cause):
        if request.resource_type in ASSETS:
            self.found.append(f"Missing {request.resource_type}: {request.url} ({cause})")
