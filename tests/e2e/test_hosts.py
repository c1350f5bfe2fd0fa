"""A race over TCP between hosts that are network namespaces."""

import itertools
import re

import pytest
from races import certificate, finish, racing, stored_results, wait_for, write_study
from sandbox import HOSTS, can_sandbox, sandbox

pytestmark = pytest.mark.skipif(not can_sandbox(), reason="needs root and iproute2")

# What mpirun runs in place of ssh.
AGENT = """#!/bin/sh
host=$1
shift
exec ip netns exec "$host" unshare --uts --ipc sh -c "hostname host${host##*.}; $*"
"""


def test_race_outlives_a_host_that_is_cut_off(tmp_path):
    study, log, agent = write_study(tmp_path, seconds=0.02), tmp_path / "run.h5", tmp_path / "agent"
    agent.write_text(AGENT)
    agent.chmod(0o755)
    transport = {
        "OMPI_MCA_btl": "self,tcp",
        "OMPI_MCA_plm_rsh_agent": str(agent),
        "PRTE_MCA_plm_ssh_agent": str(agent),
        "OMPI_MCA_plm_rsh_no_tree_spawn": "1",
        "PRTE_MCA_plm_ssh_no_tree_spawn": "1",
    }
    with sandbox() as box:
        box.run("sh", "-ec", HOSTS)
        hosts = "198.18.0.1:1,198.18.0.2:2,198.18.0.3:2,198.18.0.4:2"
        launcher = [
            *box.entering(tmp_path),
            "timeout",
            "--signal=KILL",
            "90",
            "mpirun",
            "--host",
            hosts,
            "--bind-to",
            "none",
        ]
        with racing(study, log, "--worker-timeout", "2s", launcher=launcher, env=box.environment | transport) as race:
            wait_for(lambda: len(stored_results(log)) > 50 or race.poll() is not None)
            box.run("ip", "link", "set", "cable3", "down")
            # mpirun itself goes on waiting for the lost host, so read only up to qrace's last words.
            err = "".join(itertools.takewhile(lambda line: "all is saved" not in line, race.stderr))
            out = "".join(itertools.takewhile(lambda line: line != "}\n", race.stdout)) + "}"

    assert re.findall(r"^rank \d: (\w+)", err, re.MULTILINE) == ["host2", "host2", "host3", "host3", "host4", "host4"]
    assert sorted(re.findall(r"rank (\d) has been silent", err)) == ["3", "4"]
    assert certificate(out) == finish(study, tmp_path / "undisturbed.h5", "--trainers", "64")
