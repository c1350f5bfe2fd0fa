"""Times `qrace report` and `qrace verify` on 6,912 candidates and on ten times that, beside pandas on the same log.

Targets: the page of 6,912 candidates takes under 2 s and 3 MB, and that of ten times as many, ten times those.
Run it as: ./dev build synthetic_qrace && ./dev exec python tests/bench/report_speed.py
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import races

ANALYSIS = Path(__file__).resolve().parents[2] / "examples" / "analysis"
PANDAS_CSV = "import sys, summarise; summarise.read_runs(sys.argv[1]).to_csv(sys.argv[2])"
REPEATS = 3


def measure(*command: object) -> float:
    """The CPU seconds of the quickest of a few runs."""
    usages = []
    for _ in range(REPEATS):
        process = subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL, cwd=ANALYSIS)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
        assert status == 0, command
        usages.append(usage.ru_utime + usage.ru_stime)
    return min(usages)


def main() -> None:
    print("candidates     runs  command             CPU seconds  file MB")
    for levels in (192, 1920):
        with tempfile.TemporaryDirectory() as name:
            log, out = Path(name, "run.h5"), Path(name, "out")
            study = races.write_study(
                Path(name),
                level=[0.02 * 20 ** (i / levels) for i in range(levels)],
                spread=[0.02, 0.04, 0.06, 0.1, 0.2, 0.4],
                diverging=[0, 0.01, 0.03, 0.1, 0.2, 0.5],
            )
            race = races.finish(study, log)
            commands: dict[str, tuple[object, ...]] = {
                "report": ("qrace", "report", log),
                "report --html": ("qrace", "report", log, "--html", out),
                "report --csv": ("qrace", "report", log, "--csv", out),
                "  h5py and pandas": (sys.executable, "-B", "-c", PANDAS_CSV, log, out),
                "verify": ("qrace", "verify", log),
                "  the Python check": (sys.executable, "check_certificate.py", log),
            }
            for title, command in commands.items():
                out.write_text("")
                seconds = measure(*command)
                size = f"{out.stat().st_size / 1e6:.2f}" if out in command else ""
                print(f"{race['candidates']:>10} {race['runs']:>8}  {title:<19} {seconds:11.3f} {size:>8}")


if __name__ == "__main__":
    main()
