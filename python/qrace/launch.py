"""Runs a command that trains, on this machine's workers, with progress, tracebacks and a clean interrupt."""

import contextlib
import ctypes
import json
import os
import select
import shlex
import shutil
import signal
import subprocess
import tempfile
import termios
import tty
import warnings
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import IO, Any

from qrace import program
from qrace.console import REDRAW_START, Console
from qrace.errors import InputError

TRACEBACKS_VARIABLE = "QRACE_TRACEBACKS"
MOST_TRACEBACKS = 5
# Each worker is a Python of its own, often with PyTorch. More cores than this are shared out as threads.
MOST_DEFAULT_WORKERS = 8
# It lets the program save its log, and mpirun forwards it where it would kill on INT or TERM.
STOP_SIGNAL = signal.SIGUSR1
PR_SET_PDEATHSIG = 1
ONE_NODE = shlex.split("--host localhost --oversubscribe --bind-to none --mca pml ob1 --mca btl self,vader")


def count_gpus() -> int:
    if (listed := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return sum(name.strip() not in ("", "-1") for name in listed.split(","))
    return sum(os.access(device, os.R_OK | os.W_OK) for device in Path("/dev").glob("nvidia[0-9]*"))


def on_workers(words: Sequence[str], workers: int | None, own_function: bool) -> list[str]:
    """One process runs any number of trainers. Only several GPUs need MPI, since a rank takes one GPU."""
    if workers is not None and workers < 1:
        raise InputError(f"workers is {workers}; it must be at least 1")
    gpus = count_gpus()
    command = [str(program.find_program()), *words]
    if gpus > 1 and workers != 1:
        if mpirun := program.find_mpirun():
            return [str(mpirun), "-n", str((workers or gpus) + 1), *ONE_NODE, *command]
        warnings.warn("qrace's own mpirun is gone, so the race uses the first GPU only", stacklevel=2)
    if workers is None and own_function:
        workers = 1 if gpus else min(len(os.sched_getaffinity(0)), MOST_DEFAULT_WORKERS)
    return [*command, *program.flags({"trainers": workers})]


class Output:
    """Passes on the program's standard error, and the tracebacks that trainers append to a file."""

    def __init__(self, console: Console, tracebacks: IO[bytes]) -> None:
        self.text = ""  # All but the progress line.
        self.tracebacks: dict[str, str] = {}  # The first from each place.
        self._console = console
        self._file = tracebacks
        self._unfinished = self._unread = b""

    def follow(self, descriptor: int, process: subprocess.Popen[bytes]) -> None:
        while True:
            chunk = b""
            if ready := select.select([descriptor], [], [], 0.1)[0]:
                with contextlib.suppress(OSError):  # That is how a terminal ends.
                    chunk = os.read(descriptor, 1 << 16)
            self._show_tracebacks()
            *lines, self._unfinished = (self._unfinished + chunk).split(b"\n")
            for line in (line.decode(errors="replace") for line in lines):
                self._console.show(line)
                if not line.startswith(REDRAW_START):
                    self.text += line + "\n"
            if not chunk and (ready or process.poll() is not None):
                process.wait()
                return

    def _show_tracebacks(self) -> None:
        *lines, self._unread = (self._unread + self._file.read()).split(b"\n")
        for place, text in map(json.loads, lines):
            if place not in self.tracebacks and len(self.tracebacks) < MOST_TRACEBACKS:
                self.tracebacks[place] = text
                self._console.warn(text)


def open_stream(as_terminal: bool) -> tuple[int, int]:
    if not as_terminal:
        return os.pipe()
    reader, writer = os.openpty()
    tty.setraw(writer)
    termios.tcsetwinsize(writer, (24, shutil.get_terminal_size((110, 24)).columns))
    return reader, writer


def run(command: Sequence[str], progress: bool, answers: Collection[int] = (0,)) -> dict[str, Any]:
    """Returns the JSON that the command printed, if its exit status is among `answers`."""
    console = Console(progress)
    prctl = ctypes.CDLL(None).prctl
    with tempfile.NamedTemporaryFile(prefix="qrace-") as tracebacks, tempfile.TemporaryFile() as printed:
        reader, writer = open_stream(console.redraws)
        with open(reader, "rb", buffering=0), contextlib.closing(console):
            with open(writer, "wb", buffering=0):
                process = subprocess.Popen(
                    [*command, "--json"],
                    stdin=subprocess.DEVNULL,
                    stdout=printed,
                    stderr=writer,
                    env={**program.environment(), TRACEBACKS_VARIABLE: tracebacks.name},
                    start_new_session=True,
                    # A kernel that is restarted must not leave a race behind that holds the log.
                    preexec_fn=lambda: prctl(PR_SET_PDEATHSIG, int(STOP_SIGNAL)),
                )
            output = Output(console, tracebacks)
            try:
                output.follow(reader, process)
            except BaseException:
                stop(process, output, reader)
                raise
        printed.seek(0)
        answer = printed.read()
    if process.returncode in answers and answer:
        return dict(json.loads(answer))
    error = program.failure(process.returncode, output.text)
    for text in list(output.tracebacks.values())[:1]:
        error.add_note(text)
    raise error


def stop(process: subprocess.Popen[bytes], output: Output, reader: int) -> None:
    """A second interrupt kills it. Its results are then in the journal."""
    try:
        process.send_signal(STOP_SIGNAL)
        output.follow(reader, process)
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
