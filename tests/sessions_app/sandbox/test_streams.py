"""Long-lived processes, which take input through pipes."""

import asyncio

import pytest

from sessions_app import sandbox


@pytest.fixture
def talk_to(backend, access_of, owner, folder):
    """Starts a script, and returns what `conversation(process)` returns, with what the script printed as errors."""
    access = access_of(owner, folder)

    async def run(script, streams, conversation):
        errors = bytearray()
        command = await sandbox.prepare(access, ["bash", "-c", script], streams=streams, variables={"WHO": "quince"})
        process = await command.start(errors.extend)
        try:
            heard = await asyncio.wait_for(conversation(process), 60)
        finally:
            await process.stop()
        return heard, bytes(errors)

    return lambda *arguments: asyncio.run(run(*arguments))


def test_a_process_takes_input_and_keeps_its_errors_apart(talk_to):
    async def conversation(process):
        process.write(b"hello\n")
        heard = await process.output.read(), await process.wait()
        await process.stop()
        with pytest.raises(BrokenPipeError):
            process.write(b"anyone there?\n")
        return heard

    script = 'read word; echo "$word $WHO"; echo oops >&2; exit 3'
    assert talk_to(script, sandbox.Streams.PIPES, conversation) == ((b"hello quince\n", 3), b"oops\n")
