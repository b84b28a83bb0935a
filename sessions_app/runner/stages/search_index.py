"""Adds a turn that has ended to the search index."""

from sessions_app.executors import in_thread
from sessions_app.history import index
from sessions_app.models import Turn
from sessions_app.runner.stage import Stage


class SearchIndex(Stage):
    async def after_turn(self, state: Turn.State) -> None:
        await in_thread(index.after_turn, self.turn)
