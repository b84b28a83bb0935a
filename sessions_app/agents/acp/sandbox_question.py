"""Asks the person, once for a workspace, about what this machine's sandbox cannot keep a hosted agent from doing."""

from review_app.errors import NobodyToAsk, Refusal
from sessions_app import sandbox
from sessions_app.agents.acp.launch import Launch
from sessions_app.agents.protocol import Recorder
from sessions_app.executors import in_thread
from sessions_app.sandbox import unproved
from sessions_app.tools.base import Result


async def ask(launch: Launch, recorder: Recorder) -> None:
    """Returns if nothing stands in the way, or the person accepts it. Otherwise it raises a Refusal."""
    name = launch.program.name
    try:
        backend = await in_thread(launch.backend)
    except sandbox.NoSandbox as refusal:
        rules = [unproved.NO_SANDBOX]
        question = f"run {name} without a sandbox, since none on this machine can confine it"
        if_unattended = str(refusal)
    else:
        rules = await in_thread(unproved.to_accept, launch.chat.workspace, launch.access) if backend else []
        question = f"run {name} here, although this machine's sandbox would let it {unproved.in_words(rules)}"
        if_unattended = unproved.refusal_for(rules)
    if not rules:
        return
    step = recorder.step_without_call("Start", {"description": name})
    try:
        await step.begin()
        await step.ask(question, rules=rules)
    except Refusal as refusal:
        await step.fail(refusal)
        reason = if_unattended if isinstance(refusal, NobodyToAsk) else f"{name} was not started: {refusal}"
        raise Refusal(reason) from refusal
    await step.settle(Result("Allowed."))
