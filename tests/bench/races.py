"""Starts, watches and reads races of the made-up family, for the fault tests and the benchmarks."""

import contextlib
import json
import os
import struct
import subprocess
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import h5py
import psutil

# One node needs no network, and MPI then starts in 0.02 s instead of 1 s.
os.environ.update(OMPI_MCA_pml="ob1", OMPI_MCA_btl="self,vader")

PROGRAM = "synthetic_qrace"
RESULT_TAG, RECORD_TAG = b"\x01\xff\xff\xff", b"\x02\xff\xff\xff"
ULFM = ("--with-ft", "ulfm")

# (candidate, instance) -> (loss, start, finished_at). The last two tell one training of a run from another.
Results = dict[tuple[int, int], tuple[float, int, float]]


def write_study(folder: Path, seconds: float = 0.0, head: str = "", **keys: object) -> Path:
    """24 candidates that take about a thousand runs to certify."""
    grid = {"level": [1, 1.02, 1.05, 1.1, 1.5, 2], "spread": [0.02, 0.1], "diverging": [0, 0.2], "seconds": seconds}
    lines = "".join(f"{key} = {json.dumps(value)}\n" for key, value in (grid | keys).items())
    study = folder / "study.toml"
    study.write_text(f'{head}\n[[candidates]]\nfamily = "synthetic"\n{lines}')
    return study


def mpirun(ranks: int | None, flags: Sequence[str] = ()) -> list[str]:
    return ["mpirun", "-n", str(ranks), "--oversubscribe", "--bind-to", "none", *flags] if ranks else []


def has_ulfm() -> bool:
    return "Fault Tolerance support: yes" in subprocess.check_output(["ompi_info"], text=True)


def kill(processes: Sequence[Any]) -> None:
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


@contextlib.contextmanager
def racing(
    study: Path, log: Path, *options: str, launcher: Sequence[str] = (), program: str = PROGRAM, **popen: Any
) -> Iterator[Any]:
    """A race in the background. Whatever is left of it is killed at the end."""
    command = [*launcher, program, "run", str(study), "--log", str(log), "--json", *options]
    pipe = subprocess.PIPE
    with psutil.Popen(command, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, text=True, **popen) as race:
        try:
            yield race
        finally:
            with contextlib.suppress(psutil.NoSuchProcess):
                kill([*race.children(recursive=True), race])


def ranks_of(race: Any) -> list[Any]:
    """The live processes of a race, by rank."""
    found = {}
    for process in [race, *race.children(recursive=True)]:
        with contextlib.suppress(psutil.Error):
            if process.name() in (PROGRAM, "qrace"):
                found[int(process.environ().get("OMPI_COMM_WORLD_RANK", 0))] = process
    return [found[rank] for rank in sorted(found)]


def wait_for(condition: Callable[[], object], seconds: float = 60, pause: float = 0.02) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(pause)


def segments(log: Path) -> list[Path]:
    return sorted(Path(f"{log}.journal").glob("*.segment"))


def read_segment(segment: Path) -> Iterator[tuple[tuple[int, int], tuple[float, int, float]]]:
    """Reads the journal's documented format, up to the first unsound record."""
    data, offset = b"", 0
    with contextlib.suppress(FileNotFoundError):
        data = segment.read_bytes()
    while offset + 12 <= len(data):
        size, checksum = struct.unpack_from("<II", data, offset)
        payload = data[offset + 12 : offset + 12 + size]
        if not payload or len(payload) < size or zlib.crc32(payload) != checksum:
            return
        if not payload.startswith((b"qrace journal", RECORD_TAG)):
            head = 16 if payload.startswith(RESULT_TAG) else 0  # Format 1 has none.
            candidate, instance, _, loss, _, finished_at, _, start = struct.unpack_from("<IIQdffiI", payload, head)
            yield (candidate, instance), (loss, start, finished_at)
        offset += 12 + size


def stored_results(log: Path) -> Results:
    """All that the journal and the log hold. Fails if they hold two trainings of one run."""
    rows = [row for segment in segments(log) for row in read_segment(segment)]
    assert len(set(rows)) == len(rows), "the journal holds a result twice"
    if log.exists():
        with h5py.File(log, locking=False) as file:
            columns = [
                file["runs"][name][:].tolist() for name in ("candidate", "instance", "loss", "start", "finished_at")
            ]
        logged = [((candidate, instance), tuple(rest)) for candidate, instance, *rest in zip(*columns, strict=True)]
        assert len(set(logged)) == len(logged), "the log holds a result twice"
        rows += logged
    results = dict(rows)
    assert len(results) == len(set(rows)), "a stored run was trained again"
    return results


def certificate(printed: str) -> dict[str, object]:
    """What must not depend on ranks, timing or restarts."""
    result: dict[str, object] = json.loads(printed)
    del result["runs_trained"]
    return result


def finish(study: Path, log: Path, *options: str, launcher: Sequence[str] = ()) -> dict[str, object]:
    with racing(study, log, *options, launcher=launcher) as race:
        out, err = race.communicate(timeout=600)
    assert race.returncode == 0, err
    return certificate(out)
