"""Shows a running command's progress in a terminal or a notebook."""

import sys
from typing import Any

# The program redraws its progress line between these, when its standard error is a terminal.
REDRAW_START = "\x1b[A\r"
REDRAW_END = "\x1b[K"


def in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


class Console:
    def __init__(self, progress: bool) -> None:
        self._progress = progress
        self._notebook = in_notebook()
        self._display: Any = None
        self._line_is_open = False
        self.redraws = progress and (self._notebook or sys.stderr.isatty())

    def show(self, line: str) -> None:
        """Takes a line of the program's standard error."""
        if not self._progress or not line.strip():
            return
        if line.startswith(REDRAW_START):
            self._redraw(line.removeprefix(REDRAW_START).removesuffix(REDRAW_END))
        elif self._notebook:
            print(line, flush=True)  # A notebook paints standard error red.
        else:
            self.warn(line)

    def warn(self, text: str) -> None:
        self.close()
        print(text, file=sys.stderr, flush=True)

    def close(self) -> None:
        if self._line_is_open:
            print(file=sys.stderr)
        self._line_is_open = False

    def _redraw(self, text: str) -> None:
        if not self._notebook:
            print(f"\r{text}{REDRAW_END}", end="", file=sys.stderr, flush=True)
            self._line_is_open = True
        elif self._display is None:
            self._display = sys.modules["IPython.display"].display({"text/plain": text}, raw=True, display_id=True)
        else:
            self._display.update({"text/plain": text}, raw=True)
