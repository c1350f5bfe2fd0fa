"""A private network, with no way out, and whatever runs in it. Needs root."""

import contextlib
import os
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field

import psutil
from races import wait_for

UNSHARE = ["unshare", "--net", "--mount-proc", "--pid", "--fork", "--kill-child"]


def can_sandbox(*programs: str) -> bool:
    found = all(shutil.which(program) for program in ("unshare", "nsenter", "ip", *programs))
    return found and subprocess.run([*UNSHARE, "true"], capture_output=True, check=False).returncode == 0


# Three more hosts, 198.18.0.2 to 198.18.0.4, each a network namespace of that name. cable2 to cable4 lead to them.
HOSTS = """
mount -t tmpfs none /run
ip link add bridge type bridge
ip address add 198.18.0.1/24 dev bridge
ip link set bridge up
for i in 2 3 4; do
  ip netns add 198.18.0.$i
  ip link add cable$i type veth peer name eth0 netns 198.18.0.$i
  ip link set cable$i master bridge up
  ip -n 198.18.0.$i address add 198.18.0.$i/24 dev eth0
  ip -n 198.18.0.$i link set eth0 up
  ip -n 198.18.0.$i link set lo up
done
"""


@dataclass
class Sandbox:
    init: int
    environment: dict[str, str] = field(default_factory=lambda: dict(os.environ))

    def entering(self, folder: object = "/") -> list[str]:
        return ["nsenter", f"--target={self.init}", "--net", "--pid", "--mount", f"--wdns={folder}"]

    def run(self, *command: object, folder: object = "/") -> str:
        return subprocess.check_output([*self.entering(folder), *map(str, command)], text=True, env=self.environment)


@contextlib.contextmanager
def sandbox() -> Iterator[Sandbox]:
    """All that was started inside dies at the end, with the namespace's first process."""
    with psutil.Popen([*UNSHARE, "bash", "-c", "while true; do sleep 1; done"]) as holder:
        try:
            wait_for(lambda: [child for child in holder.children() if child.name() == "bash"])
            box = Sandbox(holder.children()[0].pid)
            # Open MPI names its files after the host, the job and the process, which two sandboxes may have in common.
            box.run("mount", "-t", "tmpfs", "none", "/dev/shm")
            box.environment["TMPDIR"] = "/dev/shm"
            box.run("ip", "link", "set", "lo", "up")
            yield box
        finally:
            holder.kill()
