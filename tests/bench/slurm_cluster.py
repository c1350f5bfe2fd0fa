"""A real Slurm in a sandbox: one node with eight nominal cores and two fake GPUs, or three such nodes."""

import contextlib
import os
import shutil
import socket
import stat
import tempfile
from collections.abc import Iterator
from pathlib import Path

from races import PROGRAM, wait_for
from sandbox import HOSTS, Sandbox, can_sandbox, sandbox

SCRIPTS = Path(__file__).resolve().parents[2] / "slurm"


def can_run_slurm() -> bool:
    return can_sandbox("slurmctld", "slurmd", "munged", "sbatch")


def configure(folder: Path, three_nodes: bool, more: dict[str, object]) -> None:
    host = socket.gethostname().split(".")[0]
    settings = {
        "ClusterName": "test",
        "SlurmctldHost": f"{host}({'198.18.0.1' if three_nodes else '127.0.0.1'})",
        "SlurmUser": "root",
        # A requeued job waits until its credential has expired.
        "AuthInfo": f"socket={folder}/munge.socket,cred_expire=5",
        "StateSaveLocation": folder,
        "SlurmdSpoolDir": folder / "spool-%n",
        "SlurmctldPidFile": folder / "slurmctld.pid",
        "SlurmdPidFile": folder / "slurmd-%n.pid",
        "SlurmctldLogFile": folder / "slurmctld.log",
        "SlurmdLogFile": folder / "slurmd-%n.log",
        "ProctrackType": "proctrack/linuxproc",
        "SelectType": "select/cons_tres",
        "SelectTypeParameters": "CR_CPU",
        "SlurmdParameters": "config_overrides",
        "SchedulerParameters": "batch_sched_delay=0,sched_interval=1",
        "GresTypes": "gpu",
        "PreemptType": "preempt/partition_prio",
        "PreemptMode": "REQUEUE",
    } | more
    nodes = "node[2-4] NodeAddr=198.18.0.[2-4]" if three_nodes else f"{host} NodeAddr=127.0.0.1"
    lines = [
        *(f"{key}={value}" for key, value in settings.items()),
        f"NodeName={nodes} CPUs=8 Gres=gpu:2",
        "PartitionName=all Nodes=ALL Default=YES GraceTime=30",
        "PartitionName=scavenger Nodes=ALL GraceTime=8 PreemptMode=CANCEL",
        "PartitionName=urgent Nodes=ALL PriorityTier=2",
    ]
    (folder / "slurm.conf").write_text("".join(f"{line}\n" for line in lines))
    # PMIx names a folder after the job, and refuses one that an earlier cluster left in /tmp.
    (folder / "mpi.conf").write_text(f"PMIxCliTmpDirBase={'/dev/shm' if three_nodes else folder}\n")
    (folder / "gres.conf").write_text(f"Name=gpu File={folder}/gpu[0-1]\n")
    for gpu in (0, 1):
        os.mknod(folder / f"gpu{gpu}", stat.S_IFCHR | 0o600, os.makedev(1, 3))
    (folder / "munge.key").touch(mode=0o600)
    (folder / "munge.key").write_bytes(os.urandom(64))
    # The job scripts run `qrace`; here that is the one with the made-up family.
    (folder / "bin").mkdir()
    (folder / "bin/qrace").symlink_to(str(shutil.which(PROGRAM)))


@contextlib.contextmanager
def slurm(three_nodes: bool = False, **settings: object) -> Iterator[Sandbox]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name, sandbox() as box:
        folder = Path(name)
        folder.chmod(0o755)
        configure(folder, three_nodes, settings)
        box.environment |= {"SLURM_CONF": f"{folder}/slurm.conf", "PATH": f"{folder}/bin:{os.environ['PATH']}"}
        box.run("ip", "address", "add", "127.0.0.2/8", "dev", "lo")  # With one address, Slurm resolves no name.
        files = {"key-file": "key", "socket": "socket", "pid-file": "pid", "log-file": "log", "seed-file": "seed"}
        box.run("munged", *(f"--{flag}={folder}/munge.{suffix}" for flag, suffix in files.items()))
        if three_nodes:
            box.run("sh", "-ec", HOSTS)
            box.environment["OMPI_MCA_btl"] = "self,tcp"
        box.run("slurmctld")
        if three_nodes:
            for i in (2, 3, 4):
                boot = f"hostname node{i}; mount -t tmpfs none /dev/shm; slurmd -N node{i}"
                box.run(
                    "nsenter",
                    f"--net=/run/netns/198.18.0.{i}",
                    "unshare",
                    "--uts",
                    "--ipc",
                    "--mount",
                    "sh",
                    "-ec",
                    boot,
                )
        else:
            box.environment["OMPI_MCA_oob_tcp_if_include"] = "lo"  # Open MPI 4 passes over one with two addresses.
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
