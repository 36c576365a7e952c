"""A real Slurm controller and five real slurmd, whose GPUs are made up."""

import json
import re
import signal

import pytest

from cli import architectures
from cli.harness import GIB, MIB, assert_has, is_alive, wait_until
from cli.nodes import configure, devices_on, nodes_of
from cli.remote_jobs import AWKWARD, PRINT_ARGUMENTS, sleeper

pytestmark = pytest.mark.servers

CLUSTER = ["--node=slurm:", "--timeout=60"]
WHERE = ["--", "/bin/sh", "-c", "echo $SLURMD_NODENAME $CUDA_VISIBLE_DEVICES"]


@pytest.fixture(autouse=True)
def slurm(slurm_cluster, berth, tmp_path):
    yield slurm_cluster.install_clients(tmp_path / "bin")
    wait_until(lambda: not jobs(slurm_cluster), "the queue to empty")


def jobs(slurm):
    return sorted(slurm.run("squeue", "-ho%j %T").splitlines())


def test_types_partitions_and_the_catalog(berth):
    inventory = berth.json("fleet", *CLUSTER)
    assert list(nodes_of(inventory)) == ["n1", "n2", "n3", "n4", "n5"]
    assert nodes_of(inventory)["n2"]["labels"]["partition"] == "gpu"
    a100 = {"accelerators": ["cuda"], "features": {"bf16": True}, "memory": {"total_bytes": None}}
    t4 = {"memory": {"available_bytes": 15360 * MIB}, "sources": {"memory.total_bytes": "catalog"}}
    assert_has(devices_on(inventory, "n1"), [a100, a100])
    assert_has(devices_on(inventory, "n2"), [t4, t4, {"name": "l4"}])
    assert_has(devices_on(inventory, "n4"), [{"vendor": None, "status": "available"}])
    assert_has(devices_on(inventory, "n1", "cpu"), [{"memory": {"available_bytes": 32000 * MIB}}])
    others = nodes_of(berth.json("fleet", "--node=slurm:spare", "--node=slurm:no", "--timeout=60"))
    assert (
        list(others) == ["n2", "n3", "n5", "slurm:no"] and others["slurm:no"]["status"] == "error"
    )


def test_the_rejection_says_how_to_supply_memory(berth):
    answer = berth.json("resolve", *CLUSTER, "--vram=40G", status=1)
    (reason,) = next(each for each in answer["rejected"] if each["node"] == "n1")["reasons"]
    table, entry = re.search(r"(\[gpu_memory\]).*: (.*)", reason).groups()
    configure(berth, f'{table}\n{entry.replace("SIZE", "80GiB")}\n[gpu_models]\nrack-n4="L40S"')
    inventory = berth.json("fleet", *CLUSTER)
    stated = {"memory": {"total_bytes": 80 * GIB}, "sources": {"memory.total_bytes": "config"}}
    assert_has(devices_on(inventory, "n1"), [stated, stated])
    assert_has(devices_on(inventory, "n4"), [{"memory": {"total_bytes": 46068 * MIB}}])
    assert berth.run("run", *CLUSTER, "--total-vram=100G", *WHERE).stdout == "n1 0,1\n"
    # Asked for a GPU of no type, Slurm would take one of n1's.
    assert berth.run("run", *CLUSTER, "--feature=fp8", "--vram=40G", *WHERE).stdout == "n4 0\n"


def test_a_drained_node_is_offline(berth, slurm):
    slurm.run("scontrol", "update", "node=n5", "state=drain", "reason=bad gpu | x=1")
    try:
        inventory = berth.json("fleet", *CLUSTER)
    finally:
        slurm.run("scontrol", "update", "node=n5", "state=resume")
    offline = {"status": "offline", "status_reason": "its Slurm state is drained: bad gpu | x=1"}
    assert_has([nodes_of(inventory)["n5"], *devices_on(inventory, "n5")], [offline, offline])


def test_the_need_becomes_srun(berth, slurm):
    assert berth.run("run", *CLUSTER, "--vram=20G", *WHERE).stdout == "n2 2\n"
    assert berth.run("run", *CLUSTER, "--vram=8G", "--count=3", *WHERE).stdout == "n2 0,1,2\n"
    assert berth.run("run", *CLUSTER, "--vram=8G", "--exclude=n2/", *WHERE).stdout == "n3 0\n"
    on_cpu = ["--location=network", "--accelerator=none", "--ram=1G", "--only=n4/"]
    assert berth.run("run", *CLUSTER, *on_cpu, "--label=cpu", *WHERE).stdout == "n4\n"
    assert slurm.run("squeue", "--states=all", "--name=cpu", "-ho%m") == "1G\n"
    refusal = berth.run("run", *CLUSTER, "--only=n1/gpu1", *WHERE, status=125)
    assert "decides which of a node's" in refusal.stderr


def test_a_model_becomes_sizes(berth, tmp_path):
    model = architectures.llama_70b().write(tmp_path / "model")
    answer = json.loads(
        berth.run("run", *CLUSTER, "--model", model, "--dry-run", "--json", "--", "x").stdout
    )
    assert "--gres=gpu:l4:1,gpu:t4:2" in answer["argv"] and not answer["must_wait"]


def test_a_job_arrives_intact_and_its_status_comes_back(berth):
    run = ["run", *CLUSTER, "--vram=20G"]
    assert json.loads(berth.run(*run, "--", *PRINT_ARGUMENTS, *AWKWARD).stdout) == AWKWARD
    berth.run(*run, "--", "/bin/sh", "-c", "exit 7", status=7)
    berth.run(*run, "--", "no-such-program", status=127)
    line = berth.run(*run, "--dry-run", *WHERE).stdout
    assert "--gres=gpu:l4:1" in line
    assert berth.run("-c", line, program="/bin/sh").stdout == "n2 2\n"


def test_a_job_gets_no_token_and_its_255_is_not_sruns(berth):
    run = ["run", *CLUSTER, "--vram=20G", "--", "/bin/sh", "-c", "echo $BERTH_TOKEN; exit 255"]
    assert berth.run(*run, status=255, BERTH_TOKEN="secret").stdout == "\n"
    for option in ("--no-such-option", "--time=soon"):
        configure(berth, f'[[nodes]]\nurl="slurm:"\nsrun_options=["{option}"]')
        berth.run(*run, status=125)


def test_a_busy_cluster_queues_and_ctrl_c_cancels(berth, slurm):
    run = ["run", *CLUSTER, "--vram=20G"]
    with sleeper(berth, *run, "--label=first") as first:
        pid = first.started()
        statuses = [each["status"] for each in devices_on(berth.json("fleet", *CLUSTER), "n2")]
        assert statuses == ["available", "available", "busy"]
        berth.run(*run, "--wait=0", *WHERE, status=125)
        berth.run(*run, "--wait=1s", *WHERE, status=125)
        with sleeper(berth, *run, "--label=second") as second:
            wait_until(lambda: jobs(slurm) == ["first RUNNING", "second PENDING"], "the queue")
            assert second.signal(signal.SIGINT) == -signal.SIGINT
        wait_until(lambda: jobs(slurm) == ["first RUNNING"], "the second job to be withdrawn")
        assert first.signal(signal.SIGINT) == -signal.SIGINT
        wait_until(lambda: not is_alive(pid), "the first job to end")
