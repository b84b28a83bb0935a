import asyncio

from sessions_app import sandbox


def run_in_sandbox(access, argv):
    """Returns the command's exit code and output."""
    printed = []

    async def run():
        command = await sandbox.prepare(access, argv)
        return await command.stream(printed.append)

    exit_code = asyncio.run(asyncio.wait_for(run(), 60))
    return exit_code, "".join(printed)
