"""A real Slurm of one node, with eight nominal cores and two fake GPUs, in a sandbox.

Run as a program, it races through Slurm's own one-minute time limit, which takes about four minutes:
usage: ./dev exec python tests/bench/slurm_cluster.py
"""

import contextlib
import json
import os
import shutil
import socket
import stat
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from races import PROGRAM, certificate, finish, wait_for, write_study
from sandbox import Sandbox, can_sandbox, sandbox

SCRIPTS = Path(__file__).resolve().parents[2] / "slurm"


def can_run_slurm() -> bool:
    return can_sandbox("slurmctld", "slurmd", "munged", "sbatch")


def configure(folder: Path) -> None:
    host = socket.gethostname().split(".")[0]
    settings = {
        "ClusterName": "test",
        "SlurmctldHost": f"{host}(127.0.0.1)",
        "SlurmUser": "root",
        # A requeued job waits until its credential has expired.
        "AuthInfo": f"socket={folder}/munge.socket,cred_expire=5",
        "StateSaveLocation": folder,
        "SlurmdSpoolDir": folder / "spool",
        "SlurmctldPidFile": folder / "slurmctld.pid",
        "SlurmdPidFile": folder / "slurmd.pid",
        "SlurmctldLogFile": folder / "slurmctld.log",
        "SlurmdLogFile": folder / "slurmd.log",
        "ProctrackType": "proctrack/linuxproc",
        "SelectType": "select/cons_tres",
        "SelectTypeParameters": "CR_CPU",
        "SlurmdParameters": "config_overrides",
        "SchedulerParameters": "batch_sched_delay=0,sched_interval=1",
        "GresTypes": "gpu",
        "NodeName": f"{host} NodeAddr=127.0.0.1 CPUs=8 Gres=gpu:2",
        "PartitionName": "all Nodes=ALL Default=YES",
    }
    (folder / "slurm.conf").write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
    # PMIx names a folder after the job, and refuses one that an earlier cluster left in /tmp.
    (folder / "mpi.conf").write_text(f"PMIxCliTmpDirBase={folder}\n")
    (folder / "gres.conf").write_text(f"Name=gpu File={folder}/gpu[0-1]\n")
    for gpu in (0, 1):
        os.mknod(folder / f"gpu{gpu}", stat.S_IFCHR | 0o600, os.makedev(1, 3))
    (folder / "munge.key").touch(mode=0o600)
    (folder / "munge.key").write_bytes(os.urandom(64))
    # The job scripts run `qrace`; here that is the one with the made-up family.
    (folder / "bin").mkdir()
    (folder / "bin/qrace").symlink_to(str(shutil.which(PROGRAM)))


@contextlib.contextmanager
def slurm() -> Iterator[Sandbox]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name, sandbox() as box:
        folder = Path(name)
        folder.chmod(0o755)
        configure(folder)
        box.environment |= {"SLURM_CONF": f"{folder}/slurm.conf", "PATH": f"{folder}/bin:{os.environ['PATH']}"}
        box.run("ip", "address", "add", "127.0.0.2/8", "dev", "lo")  # With one address, Slurm resolves no name.
        files = {"key-file": "key", "socket": "socket", "pid-file": "pid", "log-file": "log", "seed-file": "seed"}
        box.run("munged", *(f"--{flag}={folder}/munge.{suffix}" for flag, suffix in files.items()))
        box.run("slurmctld")
        box.run("slurmd")
        wait_for(lambda: box.run("sinfo", "--noheader", "--format=%t").strip() == "idle")
        yield box


def submit(box: Sandbox, script: str, study: Path, *options: str, sbatch: tuple[str, ...] = ()) -> str:
    command = ["sbatch", "--parsable", "--output=job.out", *sbatch, SCRIPTS / script, study.name, *options]
    return box.run(*command, folder=study.parent).strip()


def job_fields(box: Sandbox, job: str) -> dict[str, str]:
    return dict(word.split("=", 1) for word in box.run("scontrol", "show", "job", job).split() if "=" in word)


def wait_for_job(box: Sandbox, job: str, seconds: float = 120) -> dict[str, str]:
    wait_for(lambda: not box.run("squeue", "--noheader", "--jobs", job), seconds, pause=0.3)
    return job_fields(box, job)


def main() -> None:
    with slurm() as box, tempfile.TemporaryDirectory() as name:
        study = write_study(Path(name), seconds=0.4)
        job = wait_for_job(box, submit(box, "cpu-srun.sbatch", study, sbatch=("--time=1", "--ntasks-per-node=2")), 900)
        print((study.parent / "job.out").read_text())
        result = certificate(subprocess.check_output([PROGRAM, "report", "--json", f"{name}/study.log.h5"], text=True))
        undisturbed = finish(study, study.parent / "undisturbed.h5", "--trainers", "200")
        assert job["JobState"] == "COMPLETED"
        assert int(job["Restarts"]) >= 2
        assert result.items() >= undisturbed.items()
        print(
            f"One sbatch, {int(job['Restarts']) + 1} time slices, and the undisturbed result:", json.dumps(undisturbed)
        )


if __name__ == "__main__":
    main()
