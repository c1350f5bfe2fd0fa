#!/usr/bin/env python3
"""A target runner as irace calls it, around a small local search. Put your own in its place."""

import argparse
import math
import random
import time

parser = argparse.ArgumentParser(description=__doc__)
for name in ("configuration", "instance_id", "seed", "dimensions"):
    parser.add_argument(name, type=int)
parser.add_argument("--search", choices=["descent", "annealing"], required=True)
parser.add_argument("--step", type=float, required=True)
parser.add_argument("--cooling", type=float, default=0.0)
options = parser.parse_args()


def rastrigin(point: list[float]) -> float:
    return sum(x * x + 10 - 10 * math.cos(2 * math.pi * x) for x in point)


random.seed(options.seed)
point = [random.uniform(-5, 5) for _ in range(options.dimensions)]
best = cost = rastrigin(point)
temperature = 10.0 if options.search == "annealing" else 0.0
for _ in range(500):
    trial = [random.gauss(x, options.step) for x in point]
    if rastrigin(trial) < cost + temperature * random.expovariate(1):
        point, cost = trial, rastrigin(trial)
    best = min(best, cost)
    temperature *= options.cooling
print(best, time.process_time())
