"""Checks a quantile certificate with no code of qrace's: python check_certificate.py RUN.h5

It trusts the logged losses, groups and guarantee alone. It proves the rank tables valid, and recomputes the bounds.
"""

import bisect
import json
import math
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import h5py
import numpy as np
import pandas as pd

Tables = tuple[list[int], list[int]]  # The ranks of the floor and of the ceiling.


def chance_of_reaching(needed: Sequence[int], rate: float, coin: float = 0) -> float:
    """That trials with this rate ever have needed[t] hits among their first t; 0 needed means never.

    With probability `coin`, a hit at the first trial is enough.
    """
    alive = np.ones(1)  # By number of hits, of the histories that have not got there.
    reached = 0.0
    for t, hits in enumerate(needed[1:]):
        alive = np.convolve(alive, [1 - rate, rate])
        if t == 0:
            reached, alive[1] = coin * alive[1], (1 - coin) * alive[1]
        if hits:
            reached += alive[hits:].sum()
            alive = alive[:hits]
    return reached


def shows_heads(group: dict[str, Any], candidate: int) -> bool:
    """Whether the candidate's first loss is a floor. This is SplitMix64."""

    def scramble(bits: int) -> int:
        for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1):
            bits %= 2**64
            bits = (bits ^ bits >> shift) * factor % 2**64
        return bits

    step = 0x9E3779B97F4A7C15
    return bool((scramble(scramble(group["salt"] + step) + (candidate + 1) * step) >> 11) / 2**53 < group["coin"])


def risk_of(group: dict[str, Any], tables: list[Tables], terms: dict[str, Any]) -> float:
    """All the group's ceilings must hold, and the floor of one of its best. A second table is for repeated draws."""
    # A ceiling of rank k among t losses is too low only if t + 1 − k of them fall below the quantile, and a floor of
    # rank k too high only if k exceed the rival quantile.
    ceiling = max(
        chance_of_reaching([t + 1 - rank if rank else 0 for t, rank in enumerate(ranks)], terms["quantile"])
        for _, ranks in tables
    )
    floor, *repeated = (chance_of_reaching(ranks, 1 - terms["rival_quantile"], group["coin"]) for ranks, _ in tables)
    share, space, draws = terms.get("top_share", 0), group["space"], group["draws"]
    if space is None:
        floors = (1 - share * (1 - floor)) ** draws + sum(repeated)
    else:
        top = max(1, math.ceil(share * space * (1 - 1e-14)))
        ways = ((k, math.comb(draws, k) * math.comb(space - draws, top - k)) for k in range(min(top, draws) + 1))
        floors = sum(floor**k * (count / math.comb(space, top)) for k, count in ways)
    return float((group["size"] + group["places"]) * ceiling + floors)


def read_tables(certificate: h5py.Group) -> list[Tables]:
    tables = [(certificate["floor_rank"][:].tolist(), certificate["ceiling_rank"][:].tolist())]
    start = 0
    for length in certificate.get("more_rank_lengths", []):
        floor, ceiling = (certificate[f"more_{name}_ranks"][start : start + length] for name in ("floor", "ceiling"))
        tables.append((floor.tolist(), ceiling.tolist()))
        start += length
    return tables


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


def read_failures(log: h5py.File) -> tuple[set[tuple[int, int]], set[int]]:
    """The runs that have failed once, which ceilings read as infinite, and the candidates that are set aside."""
    failed: set[tuple[int, int]] = set()
    set_aside: set[int] = set()
    records = zip(log["records/kind"], log["records/body"], strict=True) if "records" in log else []
    for body in (json.loads(text) for kind, text in records if kind == b"failures"):
        failed |= {(run["candidate"], run["instance"]) for run in body.get("failed", [])}
        failed -= {(run["candidate"], run["instance"]) for run in body.get("excused", [])}
        set_aside -= set(body.get("restored", []))
        set_aside |= {each["candidate"] for each in body.get("set_aside", [])}
    return failed, set_aside


def main() -> None:
    with h5py.File(sys.argv[1], locking=False) as log:
        claim = dict(log["certificate"].attrs)
        tables = read_tables(log["certificate"])
        runs = pd.DataFrame({name: log["runs"][name][:] for name in ("candidate", "instance", "loss", "counted")})
        count = len(log["candidates/name"])
        failed, set_aside = read_failures(log)
        whole = {"first": 0, "size": count, "space": count, "draws": count}
        only_group = whole | dict.fromkeys(("repeats", "places", "coin", "salt"), 0)  # That of format 1.
        groups = json.loads(log["study"].attrs.get("groups", json.dumps([only_group])))
    terms = json.loads(claim["guarantee"])
    if claim["status"] not in ("certified", b"certified") or "quantile" not in terms:
        sys.exit("this log holds no finished certificate of a quantile")

    sign = -1 if terms.get("direction") == "maximize" else 1
    risk, tables_of = 0.0, []
    for group in groups:
        tables_of.append([tables.pop(0) for _ in range(2 if group["repeats"] else 1)])
        risk += risk_of(group, tables_of[-1], terms)

    floors, ceilings = np.full(count, -math.inf), np.full(count, math.inf)
    for candidate, own in runs[runs["counted"] == 1].sort_values("instance").groupby("candidate"):
        if own["instance"].tolist() != list(range(len(own))):
            sys.exit(f"candidate {candidate} lacks a run")
        number = bisect.bisect([group["first"] for group in groups], candidate) - 1
        group = groups[number]
        floor_rank, ceiling_rank = tables_of[number][int(candidate - group["first"] < group["repeats"])]
        if shows_heads(group, int(candidate)):
            floor_rank = [0, 1, *floor_rank[2:]]
        losses = sign * own["loss"]
        at_worst = [math.inf if (candidate, i) in failed else loss for i, loss in enumerate(losses)]
        floors[candidate] = bounds(losses, floor_rank, ceiling_rank)[0]
        ceilings[candidate] = bounds(at_worst, floor_rank, ceiling_rank)[1]
    floors[list(set_aside)] = math.inf

    winner, bound = claim["winner"], sign * claim["loss_bound"]
    floor = (floors if terms["tight_bound"] else np.delete(floors, winner)).min(initial=math.inf)
    distance = abs(floor - sign * terms.get("ideal", 0))
    allowance = max(terms["tolerance"] * distance, terms["absolute_tolerance"]) if math.isfinite(floor) else 0
    checks = {
        f"the rank tables risk {risk:.6g}, within the confidence": risk <= 1 - terms["confidence"],
        f"the winner's ceiling, {ceilings[winner]}, is the bound": ceilings[winner] == bound < math.inf,
        f"the bound is within tolerance of the least floor, {floor}": bound <= floor + allowance,
        "the bound meets the target, if there is one": bound <= sign * terms.get("target_loss", sign * math.inf),
    }
    for statement, holds in checks.items():
        print("true: " if holds else "FALSE:", statement)
    sys.exit(0 if all(checks.values()) else 1)


if __name__ == "__main__":
    main()
