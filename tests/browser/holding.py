"""Requests that the browser has made and that the test keeps from the server, as a slow network would."""

import time

PATIENCE_SECONDS = 20


class HeldRequests:
    def __init__(self, page, pattern):
        self.page = page
        self.pattern = pattern
        self.routes = []
        page.route(pattern, lambda route: self.routes.append(route))

    def wait(self):
        """The page shows that it is waiting before the test hears of the request."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not self.routes:
            assert time.monotonic() < deadline, f"The page made no request for {self.pattern}"
            self.page.wait_for_timeout(20)

    def release(self):
        self.wait()
        for route in self.routes:
            route.continue_()
        self.page.unroute(self.pattern)

    def fail(self):
        self.wait()
        for route in self.routes:
            route.abort()
        self.page.unroute(self.pattern)
