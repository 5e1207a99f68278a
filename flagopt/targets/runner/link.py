"""The pipe to a runner, and the messages that cross it (see runner.c)."""

import os
import select
import subprocess
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from flagopt.host import process
from flagopt.host.confinement import confine_thread
from flagopt.model.errors import FlagoptError, TargetDown

REPLY_TIMEOUT = 30.0
"""Seconds without a byte after which the far side counts as hung."""
Field = str | bytes | int


class Link:
    def __init__(self, name: str, argv: Sequence[str], writable: Sequence[Path] | None = None) -> None:
        """With `writable`, the far end is on this machine, and is confined."""
        self._name = name
        self._stderr = os.fdopen(os.memfd_create("stderr"), "w+b")

        def spawn() -> subprocess.Popen[bytes]:
            if writable is not None:
                confine_thread(writable)
            pipe = subprocess.PIPE
            # It ends when its stdin does, so it cannot outlive flagopt; its own session keeps Ctrl-C from it.
            return subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=self._stderr, start_new_session=True)

        with ThreadPoolExecutor(1) as thread:
            self._child = thread.submit(spawn).result()
        assert self._child.stdin and self._child.stdout
        self._pipes = self._child.stdin, self._child.stdout
        self._to, self._from = (each.fileno() for each in self._pipes)
        os.set_blocking(self._to, False)
        self._buffer = bytearray()
        self.alive = True

    def write(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            if not self.alive or not select.select([], [self._to], [], 4 * REPLY_TIMEOUT)[1]:
                raise self._lost("it takes no more data")
            try:
                rest = rest[os.write(self._to, rest) :]
            except BrokenPipeError:
                raise self._lost("the link closed") from None

    def read_until(self, marker: bytes, timeout: float = REPLY_TIMEOUT) -> bytes:
        while (end := self._buffer.find(marker)) < 0:
            self._fill(timeout)
        return self._take(end + len(marker))[:end]

    def send(self, *fields: Field) -> None:
        encoded = [each if isinstance(each, bytes) else os.fsencode(str(each)) for each in fields]
        self.write(b"%d\n" % len(encoded) + b"".join(b"%d\n%b" % (len(each), each) for each in encoded))

    def receive(self, timeout: float = REPLY_TIMEOUT) -> tuple[str, list[bytes]]:
        fields = []
        for _ in range(int(self.read_until(b"\n", timeout))):
            size = int(self.read_until(b"\n", timeout))
            while len(self._buffer) < size:
                self._fill(timeout)
            fields.append(self._take(size))
        if fields[0] == b"error" and fields[1].endswith(b"No such file or directory"):
            raise self._lost("its files have been deleted")
        if fields[0] == b"error":
            raise FlagoptError(
                f"{self._name} cannot write to {fields[1].decode(errors='replace')}",
                "Free some space there or set TMPDIR, then run the command again. No finished trial is lost.",
            )
        return fields[0].decode(), fields[1:]

    def ask(self, *fields: Field) -> list[bytes]:
        self.send(*fields)
        while (reply := self.receive())[0] == "waiting":
            pass
        return reply[1]

    def close(self, clean_up: bool) -> None:
        """With `clean_up`, the runner removes its files at once. Without, it keeps them a while for a reconnection."""
        if not self.alive:
            return
        self.alive = False
        with suppress(OSError):
            if clean_up:
                os.write(self._to, b"1\n3\nbye")
            self._pipes[0].close()
            end = time.monotonic() + 5
            while select.select([self._from], [], [], max(0, end - time.monotonic()))[0] and os.read(self._from, 2**16):
                pass
        self._release()

    def _release(self) -> None:
        self.alive = False
        process.kill_group(self._child.pid)
        self._child.wait()
        for file in (*self._pipes, self._stderr):
            file.close()

    def _take(self, size: int) -> bytes:
        data = bytes(self._buffer[:size])
        del self._buffer[:size]
        return data

    def _fill(self, timeout: float) -> None:
        end = time.monotonic() + timeout
        while not (self.alive and select.select([self._from], [], [], 0.1)[0]):
            process.pause(0)
            if not self.alive or time.monotonic() > end:
                raise self._lost(f"it has not answered for {timeout:.0f} s")
        if not (data := os.read(self._from, 2**20)):
            raise self._lost("the link closed")
        self._buffer += data

    def _lost(self, reason: str) -> TargetDown:
        if self.alive:
            with suppress(subprocess.TimeoutExpired):
                self._child.wait(0.5)  # So that its error message is complete.
            self._stderr.seek(0)
            lines = self._stderr.read().decode(errors="replace").strip().splitlines()
            reason = " ".join(lines[-2:])[-400:] or reason
            self._release()
        return TargetDown(f"{self._name}: {reason}")
