"""Reads a race's log with h5py and pandas: python summarise.py RUN.h5"""

import json
import sys

import h5py
import pandas as pd


def read_runs(path: str) -> pd.DataFrame:
    """A row for every counted run, with its candidate's name and parameters."""
    with h5py.File(path, locking=False) as log:
        runs = pd.DataFrame({name: column[:] for name, column in log["runs"].items()})
        candidates = pd.DataFrame([json.loads(text) for text in log["candidates/parameters"].asstr()[:]])
        candidates["name"] = log["candidates/name"].asstr()[:]
    # Look-ahead that the race never asked for is logged too. Quick failures are overrepresented in it.
    return runs[runs["counted"] == 1].join(candidates, on="candidate", rsuffix="_parameter")


def main() -> None:
    runs = read_runs(sys.argv[1])
    runs["failed"] = runs["ending"] != 0
    table = runs.groupby("name").agg(runs=("loss", "size"), failed=("failed", "sum"), median=("loss", "median"))
    print(table.sort_values("runs", ascending=False).head(10))


if __name__ == "__main__":
    main()
