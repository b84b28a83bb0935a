"""Long-lived processes, which take input through pipes or a terminal."""

import asyncio
import signal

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


@pytest.fixture
def started_in_the_background():
    before = signal.signal(signal.SIGINT, signal.SIG_IGN)
    yield
    signal.signal(signal.SIGINT, before)


def test_a_terminal_has_a_size_and_passes_ctrl_c_to_the_program(talk_to, started_in_the_background):
    async def conversation(process):
        process.resize(30, 100)
        process.write(b"\n")
        size = await process.output.readuntil(b"ready")
        process.write(b"\x03")
        return size, await process.output.read(), await process.wait()

    script = "trap 'echo interrupted; exit 5' INT; read; stty size < /dev/tty; echo ready; while :; do sleep 0.05; done"
    (size, rest, code), _errors = talk_to(script, sandbox.Streams.TERMINAL, conversation)
    assert b"30 100" in size
    assert b"interrupted" in rest
    assert code == 5
