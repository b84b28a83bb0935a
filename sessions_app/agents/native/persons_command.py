"""Drives the turn of a `!command`: one `bash` step, and no request to a model."""

from dataclasses import replace

from sessions_app.agents.calls.toolbox import Toolbox
from sessions_app.agents.llm.client import Client
from sessions_app.agents.protocol import Assignment, Recorder
from sessions_app.executors import in_thread
from sessions_app.tools.files import read
from sessions_app.tools.shell import bash

# Auto review checks that the person wanted a call, and this one they typed.
BASH = replace(bash.TOOL, needs_auto_review=False)


async def drive(assignment: Assignment, recorder: Recorder) -> None:
    assert assignment.persons_call
    review_client = None
    if not assignment.choice.is_agent:
        review_client = await in_thread(Client, assignment.choice)
    # With `read` at hand, a long result tells the model how to get the rest.
    toolbox = Toolbox([BASH, read.TOOL], review_client)
    await toolbox.run(recorder.step(assignment.persons_call, assignment.mode_of_call))
