"""Keeping the JVM's start-up notices out of a command's standard error."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread

_STARTED, _FAILED = b"\0started\n", b"\0failed\n"


@contextmanager
def without_startup_notices() -> Iterator[int]:
    """A file descriptor for the standard error of a JVM that the block starts.

    What it writes during the block is shown only if the block fails. What follows is passed on.
    """
    reading, writing = os.pipe()
    settled = Event()
    Thread(target=_relay, args=(reading, settled), daemon=True).start()
    outcome = _FAILED
    try:
        yield writing
        outcome = _STARTED
    finally:
        # Sent down the same pipe, it comes after every notice.
        os.write(writing, outcome)
        os.close(writing)
        settled.wait()


def _relay(reading: int, settled: Event) -> None:
    with open(reading, "rb") as lines:
        notices = b""
        while not notices.endswith((_STARTED, _FAILED)):
            notices += lines.readline()
        if notices.endswith(_FAILED):
            _show(notices.removesuffix(_FAILED))
        settled.set()
        for line in lines:
            _show(line)


def _show(text: bytes) -> None:
    # Not sys.stderr, whose lock a daemon thread must not hold when Python exits. If standard error
    # is closed the pipe must still be drained, or the JVM would block.
    with suppress(OSError):
        os.write(2, text)
