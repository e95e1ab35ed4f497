"""Runs a `billetscan` command on CPU time and memory that the line has no use for."""

import asyncio
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress

from billetscan.errors import InputError

_LAST_IN_LINE = (
    *("choom", "-n", "1000", "--"),  # the first to go when memory runs out
    *("chrt", "--idle", "0"),
    *("ionice", "--class", "idle"),
    *("setpriv", "--pdeathsig", "HUP"),  # it ends with the panel,
    *("timeout", "--kill-after=1", "1d"),  # and this passes the signal on to all of its workers
)
_POLL_S = 0.1
_BILLETSCAN = (sys.executable, "-P", "-c", "from billetscan.cli import main; main(prog_name='billetscan')")


async def billetscan(*arguments: object, progress: Callable[[str], None] = lambda _: None) -> str:
    """Returns what it printed. `progress` hears each line of its standard error."""
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        *_LAST_IN_LINE,
        *_BILLETSCAN,
        *map(str, arguments),
        stdin=asyncio.subprocess.DEVNULL,
        stdout=pipe,
        stderr=pipe,
        process_group=0,
    )
    assert process.stdout
    assert process.stderr
    outputs = asyncio.gather(process.stdout.read(), _last_line(process.stderr, progress))
    try:
        while process.returncode is None:  # `wait` would also wait for workers that outlive it
            await asyncio.sleep(_POLL_S)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)  # with its workers
        printed, last_line = await outputs
    if process.returncode in (-signal.SIGKILL, 128 + signal.SIGKILL):
        raise InputError("it was killed, probably for lack of memory; choose fewer billets")
    if process.returncode:
        raise InputError(last_line.removeprefix("Error: "))
    return printed.decode()


async def _last_line(stream: asyncio.StreamReader, progress: Callable[[str], None]) -> str:
    text = ""
    async for line in stream:
        progress(text := line.decode(errors="replace").strip())
    return text
