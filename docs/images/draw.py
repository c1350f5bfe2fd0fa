"""Draws the manual's pictures, beside this file, from the example showers and the demo's log.

usage: ./dev demo && ./dev exec python docs/images/draw.py build/demo.h5
"""

import argparse
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import h5py
import numpy as np

HERE = Path(__file__).resolve().parent
SHOWERS = HERE.parents[1] / "examples" / "showers.h5"
ORANGE, BLUE, GREY, PALE = "#d55e00", "#0072b2", "#777777", "#f2f2f2"


def text(x: float, y: float, words: str, anchor: str = "middle", colour: str = "#1a1a1a") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" fill="{colour}">{words}</text>'


def box(x: float, y: float, width: float, height: float, fill: str, stroke: str = "") -> str:
    border = f' stroke="{stroke}" rx="4"' if stroke else ""
    return f'<rect x="{x:.5g}" y="{y:.5g}" width="{width:.4g}" height="{height:.4g}" fill="{fill}"{border}/>'


def line(path: str, colour: str = GREY, width: int = 1) -> str:
    return f'<path d="{path}" fill="none" stroke="{colour}" stroke-width="{width}"/>'


def save(name: str, width: int, height: int, parts: Sequence[str]) -> None:
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        'font-family="Helvetica, Arial, sans-serif" font-size="13">'
    )
    (HERE / name).write_text("\n".join([opening, box(0, 0, width, height, "#fff"), *parts, "</svg>\n"]))


def shade(deposit: float) -> str:
    """From white at 0.1 MeV to dark blue at 10 GeV."""
    depth = float(np.clip(np.log10(max(deposit, 1e-4) / 1e-4) / 5, 0, 1))
    return "#" + "".join(f"{round(255 + depth * (dark - 255)):02x}" for dark in (0, 50, 110))


def draw_shower() -> None:
    with h5py.File(SHOWERS) as file:
        event = int(np.argmax(file["energy"][:] > 50))
        cells, energy = file["deposits"][event], file["energy"][event]
    side = 18
    parts = [text(145, 20, f"A photon of {energy:.0f} GeV")]
    for (row, column), deposit in np.ndenumerate(cells[::-1]):
        parts.append(box(10 + side * column, 30 + side * row, side, side, shade(deposit)))
    parts.append(line("M10 30h270v270h-270z"))
    parts.append(text(296, 44, "deposit", "start"))
    for step, label in enumerate(["10 GeV", "1 GeV", "100 MeV", "10 MeV", "1 MeV"]):
        parts.append(box(296, 54 + 24 * step, side, side, shade(10.0 ** (1 - step))))
        parts.append(text(320, 68 + 24 * step, label, "start"))
    save("shower.svg", 385, 310, parts)


def draw_limits(log_file: Path) -> None:
    """The winner, and the rival that took the most trainings to rule out."""
    with h5py.File(log_file) as log:
        winner = int(log["certificate"].attrs["winner"])
        runs, ceilings, floors = (log["candidates"][name][:] for name in ("runs", "ceiling", "floor"))
        counted = log["runs/counted"][:] == 1
        owners, losses = log["runs/candidate"][:][counted], log["runs/loss"][:][counted]
    rival = next(int(one) for one in np.argsort(-runs.astype(int), kind="stable") if one != winner)
    shown = losses[np.isin(owners, (winner, rival))]
    needed = ceilings[winner] / 1.01  # The demo has the default tolerance.
    least, most = min(shown.min(), needed), max(np.quantile(shown, 0.99), floors[rival], ceilings[winner])
    edges = np.linspace(least - 0.25 * (most - least), most + 0.25 * (most - least), 51)

    def place(loss: float) -> float:
        return float(20 + 520 * (loss - edges[0]) / (edges[-1] - edges[0]))

    def mark(loss: float, base: int, height: int, words: str, colour: str, side: int) -> list[str]:
        label = text(place(loss) + 5 * side, base - height + 10, words, "start" if side > 0 else "end", colour)
        return [line(f"M{place(loss):.1f} {base}v-{height}", colour, 2), label]

    parts = []
    for base, name, candidate in ((140, "The winner", winner), (280, "A rival", rival)):
        counts, _ = np.histogram(losses[owners == candidate], edges)
        parts.append(text(20, base - 30, f"{name},", "start"))
        parts.append(text(20, base - 14, f"{runs[candidate]:,} runs", "start"))
        heights = 80 * counts / counts.max()
        parts += [box(place(at), base - up, 9.4, up, "#bbb") for at, up in zip(edges, heights, strict=False) if up]
        parts.append(line(f"M20 {base}h520"))
        parts += mark(floors[candidate], base, 100, "floor", BLUE, -1)
    parts += mark(ceilings[winner], 280, 240, "the bound", ORANGE, 1)
    parts += mark(needed, 280, 240, "1% below it", GREY, -1)
    for loss in edges[5::10]:
        parts += [line(f"M{place(loss):.1f} 280v5"), text(place(loss), 299, f"{loss:.5f}")]
    save("limits.svg", 560, 328, [*parts, text(280, 319, "loss on the test set")])


def draw_ranks() -> None:
    parts = []
    for node in (0, 1):
        parts += [
            box(10 + 300 * node, 10, 280, 190, PALE, GREY),
            text(20 + 300 * node, 30, f"node {node + 1}", "start"),
        ]
    parts += [box(75, 40, 150, 30, "#fff", ORANGE), text(150, 60, "rank 0: coordinator"), line("M150 70v30", ORANGE, 2)]
    for worker, x in enumerate((20, 155, 320, 455)):
        parts += [box(x, 120, 125, 70, "#fff", BLUE), text(x + 62, 140, f"rank {worker + 1}: worker")]
        parts += [box(x + 12 + 27 * core, 152, 20, 26, BLUE) for core in range(4)]
        parts.append(line(f"M{x + 62} 120v-20", ORANGE, 2))
    parts += [line("M81 100H518", ORANGE, 2), text(450, 92, "trainings go out, losses come back", colour=ORANGE)]
    parts += [box(10, 225, 580, 30, "#fff", GREY), line("M150 200v25M450 200v25")]
    parts.append(text(300, 245, "shared file system: the study, the data, and the log, which only rank 0 writes"))
    parts += [box(10, 265, 14, 16, BLUE), text(30, 278, "a core, which runs one training at a time", "start")]
    save("ranks.svg", 600, 290, parts)


def draw_report(log_file: Path, folder: Path) -> None:
    page = folder / "report.html"
    subprocess.run(["qrace", "report", log_file, "--html", page], check=True, capture_output=True)
    options = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--hide-scrollbars"]
    options += [
        "--disable-lcd-text",
        "--window-size=1040,1480",
        "--force-device-scale-factor=0.6",
        f"--user-data-dir={folder / 'profile'}",
    ]
    command = ["chromium", *options, f"--screenshot={HERE / 'report.png'}", page.as_uri()]
    subprocess.run(command, check=True, capture_output=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("log", type=Path)
    log_file = parser.parse_args().log
    draw_shower()
    draw_limits(log_file)
    draw_ranks()
    with tempfile.TemporaryDirectory() as folder:
        draw_report(log_file, Path(folder))


if __name__ == "__main__":
    main()
