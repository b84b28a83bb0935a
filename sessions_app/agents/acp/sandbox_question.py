"""Asks the person, once for a workspace, about what this machine's sandbox cannot keep a hosted agent from doing."""

from dataclasses import replace

from review_app.errors import Code, NobodyToAsk, Refusal
from sessions_app import sandbox
from sessions_app.agents.acp.launch import Launch
from sessions_app.agents.protocol import Recorder
from sessions_app.executors import in_database, in_thread
from sessions_app.models.rules import Rule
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
    try:
        await _ask_in_step(launch, recorder, question, rules)
    except Refusal as refusal:
        reason = if_unattended if isinstance(refusal, NobodyToAsk) else f"{name} was not started: {refusal}"
        raise Refusal(reason) from refusal


async def about_secrets(launch: Launch, recorder: Recorder, *, attended: bool) -> Launch:
    """Returns the launch with the files that hold secrets hidden, unless the person allows them."""
    launch = await in_thread(launch.hiding, recorder.secrets)
    if not (attended and launch.should_ask_about_secrets):
        return launch
    try:
        await _ask_in_step(launch, recorder, launch.secrets_question, [unproved.SECRETS_SHOWN])
    except Refusal as refusal:
        if refusal.code != Code.REJECTED:
            raise
        assert launch.chat.workspace
        await in_database(launch.chat.workspace.add_rules, [unproved.SECRETS_HIDDEN])
        return launch
    return replace(launch, secret_files=(), without_secrets={})


async def _ask_in_step(launch: Launch, recorder: Recorder, question: str, rules: list[Rule]) -> None:
    step = recorder.step_without_call("Start", {"description": launch.program.name})
    try:
        await step.begin()
        await step.ask(question, rules=rules)
    except Refusal as refusal:
        await step.fail(refusal)
        raise
    await step.settle(Result("Allowed."))
