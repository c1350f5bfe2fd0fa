"""Checks a quantile certificate with no code of qrace's: python check_certificate.py RUN.h5

It trusts the logged losses and the guarantee alone. The rank tables are proved valid here, and the bounds recomputed.
"""

import bisect
import json
import math
import sys
from collections.abc import Iterable, Sequence

import h5py
import numpy as np
import pandas as pd


def chance_of_reaching(needed: Sequence[int], rate: float) -> float:
    """That a coin with this rate of heads ever shows needed[t] of them in its first t throws; 0 needed means never."""
    alive = np.ones(1)  # By number of heads, of the histories that have not got there.
    reached = 0.0
    for heads in needed[1:]:
        alive = np.convolve(alive, [1 - rate, rate])
        if heads:
            reached += alive[heads:].sum()
            alive = alive[:heads]
    return reached


def bounds(losses: Iterable[float], floor_rank: Sequence[int], ceiling_rank: Sequence[int]) -> tuple[float, float]:
    """One candidate's floor and ceiling. Ranks count from the largest loss."""
    floor, ceiling = -math.inf, math.inf
    seen: list[float] = []
    for t, loss in enumerate(losses, start=1):
        bisect.insort(seen, loss)
        if floor_rank[t]:
            floor = max(floor, seen[-floor_rank[t]])
        if ceiling_rank[t]:
            ceiling = min(ceiling, seen[-ceiling_rank[t]])
    return floor, ceiling


def main() -> None:
    with h5py.File(sys.argv[1], locking=False) as log:
        claim = dict(log["certificate"].attrs)
        floor_rank, ceiling_rank = (log["certificate"][name][:].tolist() for name in ("floor_rank", "ceiling_rank"))
        runs = pd.DataFrame({name: log["runs"][name][:] for name in ("candidate", "instance", "loss", "counted")})
        count = len(log["candidates/name"])
    terms = json.loads(claim["guarantee"])
    if claim["status"] not in ("certified", b"certified") or "quantile" not in terms:
        sys.exit("this log holds no finished certificate of a quantile")

    # A ceiling of rank k among t losses is too low only if t + 1 − k of them fall below the quantile, and a floor of
    # rank k too high only if k exceed the rival quantile. All ceilings must hold, and the best candidate's floor.
    below = [t + 1 - rank if rank else 0 for t, rank in enumerate(ceiling_rank)]
    risk = count * chance_of_reaching(below, terms["quantile"])
    risk += chance_of_reaching(floor_rank, 1 - terms["rival_quantile"])

    floors, ceilings = np.full(count, -math.inf), np.full(count, math.inf)
    for candidate, own in runs[runs["counted"] == 1].sort_values("instance").groupby("candidate"):
        if own["instance"].tolist() != list(range(len(own))):
            sys.exit(f"candidate {candidate} lacks a run")
        floors[candidate], ceilings[candidate] = bounds(own["loss"], floor_rank, ceiling_rank)

    winner, bound = claim["winner"], claim["loss_bound"]
    floor = (floors if terms["tight_bound"] else np.delete(floors, winner)).min(initial=math.inf)
    allowance = max(terms["tolerance"] * abs(floor), terms["absolute_tolerance"]) if math.isfinite(floor) else 0
    checks = {
        f"the rank tables risk {risk:.6g}, within the confidence": risk <= 1 - terms["confidence"],
        f"the winner's ceiling, {ceilings[winner]}, is the bound": ceilings[winner] == bound < math.inf,
        f"the bound is within tolerance of the least floor, {floor}": bound <= floor + allowance,
        "the bound meets the target, if there is one": bound <= terms.get("target_loss", math.inf),
    }
    for statement, holds in checks.items():
        print("true: " if holds else "FALSE:", statement)
    sys.exit(0 if all(checks.values()) else 1)


if __name__ == "__main__":
    main()
