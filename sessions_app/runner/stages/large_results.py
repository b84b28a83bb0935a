"""Stores a large result in a file, and records only its head and tail."""

from sessions_app.agents.protocol import StepRecorder
from sessions_app.executors import in_thread
from sessions_app.runner.stage import Stage
from sessions_app.tools.base import Result


class LargeResults(Stage):
    async def after_tool(self, step: StepRecorder, result: Result) -> Result:
        if result.is_too_large:
            return await in_thread(result.stored_apart, step.result_path)
        return result
