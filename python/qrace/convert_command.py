"""What `qrace convert` runs. Its one argument holds the command's options, as JSON."""

import json
import sys
from typing import Any

from qrace.conversion import convert
from qrace.errors import InputError
from qrace.program import BAD_INPUT


def read_bins(text: str) -> tuple[str, tuple[float, float, int]]:
    name, _, axis = text.rpartition("=")
    try:
        low, high, count = axis.split(":")
        return name, (float(low), float(high), int(count))
    except ValueError:
        raise InputError(f'--bins has "{text}"; write each axis as COLUMN=LOW:HIGH:COUNT') from None


def read_stack(text: str) -> tuple[str, list[str]]:
    name, _, columns = text.partition("=")
    if not name or not columns:
        raise InputError(f"--stack is \"{text}\"; write it as NAME=COLUMNS, such as 'cells=cell_*'")
    return name, columns.split(",")


def run(options: dict[str, Any]) -> None:
    result = convert(
        options["IN"],
        options["OUT.h5"],
        table=options.get("table"),
        columns=options["columns"].split(",") if "columns" in options else None,
        stack=dict(map(read_stack, options.get("stack", []))),
        bins=dict(map(read_bins, options["bins"].split(","))) if "bins" in options else None,
        value=options.get("value"),
        event=options.get("event"),
    )
    if options["json"]:
        print(json.dumps(result, indent=2))
        return
    print(f"Wrote {options['OUT.h5']}:")
    for name, shape in result["datasets"].items():
        print(f"  {name}  {' × '.join(map(str, shape))}")
    print(*result["notes"], "`qrace inspect` drafts a study for it.", sep="\n")


def main() -> int:
    try:
        run(json.loads(sys.argv[1]))
    except ImportError as error:
        print(f"qrace: convert needs {error.name} in {sys.executable}; or set QRACE_PYTHON", file=sys.stderr)
        return BAD_INPUT
    except (InputError, OSError) as error:
        print(f"qrace: {error}", file=sys.stderr)
        return BAD_INPUT
    return 0
