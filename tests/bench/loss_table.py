"""Trains the table of real losses in examples/, from a random part of the energy search. It takes a few minutes.

usage: ./dev exec python tests/bench/loss_table.py examples/losses.csv
"""

import sys
import tempfile
from pathlib import Path

from real_races import Raced, search, table

CANDIDATES = 240
INSTANCES = 50
NAME = "{layers} {activation} {optimizer} lr={learning_rate} {schedule} wd={weight_decay} b={batch_size}"


def main() -> None:
    out = Path(sys.argv[1])
    head, block = search("energy", train_size=1024, test_size=2000, epochs=10)
    text = head + table("[race]", {"rule": "exhaustive", "instances": INSTANCES}) + f"{block}sample = {CANDIDATES}\n"
    with tempfile.TemporaryDirectory() as folder:
        raced = Raced(Path(folder) / "study.toml", text, quiet=False)
    # All have the same pooling, which would only lengthen every row.
    names = [NAME.format(**keys).replace(" pool2/1", "").replace(" pool2", "") for keys in raced.candidates]
    rows = sorted(zip(*map(raced.counted, ("candidate", "instance", "loss")), strict=True))
    out.write_text("candidate,loss\n" + "".join(f"{names[number]},{loss:.5g}\n" for number, _, loss in rows))


if __name__ == "__main__":
    main()
