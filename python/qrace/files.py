import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

PathLike = str | os.PathLike[str]


@contextlib.contextmanager
def replacing(file: Path) -> Iterator[Path]:
    """Gives a name to write to. `file` then appears whole, or stays as it was."""
    draft = file.with_name(f".{file.name}.{os.getpid()}")
    try:
        yield draft
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def write_text(file: Path, text: str, mode: int | None = None) -> None:
    with replacing(file) as draft:
        draft.write_text(text, encoding="utf-8")
        if mode is not None:
            draft.chmod(mode)
