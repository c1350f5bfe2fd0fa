"""Writes a table of losses whose truth is known: a candidate's loss is a uniform draw from its rows.

    python tests/bench/landscapes.py spread --seed 3 > spread.csv

Published figures refer to these tables by kind and seed, so the order of the random draws must not change.
"""

import argparse
import math
import random
import sys
from collections.abc import Callable
from typing import TextIO

ROWS = 200
Losses = list[float]


def lognormal(rng: random.Random, typical: float, noise: float, failing: float, factors: tuple[float, float]) -> Losses:
    """The share `failing` of the losses is multiplied by a factor in the range."""
    losses = []
    for row in range(ROWS):
        loss = typical * rng.lognormvariate(0, noise)
        losses.append(loss * rng.uniform(*factors) if row < round(failing * ROWS) else loss)
    return losses


def ordinary(rng: random.Random, excess: float, width: float, most_noise: float) -> Losses:
    typical = 1 + excess * rng.lognormvariate(0, width)
    noise = math.exp(rng.uniform(math.log(0.01), math.log(most_noise)))
    failing = 0 if rng.random() < 0.6 else rng.uniform(0, 0.3)
    return lognormal(rng, typical, noise, failing, (3, 30))


def spread(rng: random.Random, _: int) -> Losses:
    """few candidates are near the best, and four in ten fail at times"""
    return ordinary(rng, 0.5, 1.2, 0.3)


def crowded(rng: random.Random, _: int) -> Losses:
    """a third of the candidates are typically within 5% of the best"""
    return ordinary(rng, 0.1, 1.5, 0.1)


def traps(rng: random.Random, _: int) -> Losses:
    """one candidate in twenty has the best mean and median, and fails about one run in five"""
    if rng.random() < 0.05:
        return lognormal(rng, rng.uniform(0.55, 0.65), 0.03, rng.uniform(0.15, 0.25), (2.2, 2.8))
    return lognormal(rng, 1 + 0.5 * rng.lognormvariate(0, 1.2), 0.03, 0, (1, 1))


def needle(_: random.Random, index: int) -> Losses:
    """the best fails exactly 5% of its runs, so a floor that is too bold drops it"""
    return [1.5 + index / 1000] * ROWS if index else [1.0] * 190 + [10.0] * 10


def cliff(_: random.Random, index: int) -> Losses:
    """all but one fail 11% of their runs, so a ceiling that is too bold certifies one of them"""
    return [1.0] * 178 + [10.0] * 22 if index else [2.0] * ROWS


def uniform(_: random.Random, index: int) -> Losses:
    """uniform losses of unit width, with one candidate better by 0.05 (Howard and Ramdas, arXiv:1906.09712)"""
    return [1 + (row + 0.5) / 4000 + (0.05 if index else 0) for row in range(4000)]


def ties(rng: random.Random, index: int) -> Losses:
    """three values in all; the best has the lowest in exactly 95% of its runs"""
    lowest = rng.randrange(100, 180) if index else 190
    return [1.0] * lowest + [2.0] * (192 - lowest) + [3.0] * 8


def negative(rng: random.Random, index: int) -> Losses:
    """normal losses on both sides of zero"""
    return [rng.gauss(-1 + index / 20, 0.2) for _ in range(ROWS)]


def heavy(rng: random.Random, index: int) -> Losses:
    """Pareto losses with no finite mean"""
    return [(1 + index / 5) * rng.paretovariate(0.8) for _ in range(ROWS)]


def diverging(rng: random.Random, index: int) -> Losses:
    """the lower a candidate's loss, the more often it is NaN; the best fails exactly 5% of its runs"""
    failures = max(0, 30 - 4 * index)
    return [math.nan] * failures + [(1 + index) * rng.lognormvariate(0, 0.01) for _ in range(ROWS - failures)]


Draw = Callable[[random.Random, int], Losses]
USUAL_CANDIDATES: dict[int, list[Draw]] = {
    6912: [spread, crowded, traps],
    50: [needle, cliff, ties, negative, heavy, diverging],
    10: [uniform],
}
KINDS = {draw.__name__: (draw, candidates) for candidates, draws in USUAL_CANDIDATES.items() for draw in draws}


def write_table(file: TextIO, kind: str, seed: int, candidates: int | None = None) -> None:
    draw, usual = KINDS[kind]
    rng = random.Random(seed)
    indices = list(range(candidates or usual))
    rng.shuffle(indices)
    file.write("candidate,loss\n")
    for position, index in enumerate(indices):
        file.writelines(f"c{position:04d},{float(f'{loss:.6g}')}\n" for loss in draw(rng, index))


def main() -> None:
    kinds = "\n".join(f"  {kind:<11}{draw.__doc__}" for kind, (draw, _) in KINDS.items())
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=f"kinds:\n{kinds}", formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("kind", choices=KINDS, metavar="KIND")
    parser.add_argument("--candidates", type=int)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    write_table(sys.stdout, options.kind, options.seed, options.candidates)


if __name__ == "__main__":
    main()
