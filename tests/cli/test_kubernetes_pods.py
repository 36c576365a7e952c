"""Pods that a real kubelet runs. Only the node's GPUs are made up."""

import pytest

from cli.kubelet import IMAGE
from cli.remote_jobs import AWKWARD, background, wait_for_output

pytestmark = pytest.mark.servers

RUN = ["run", "--node=kubernetes:", "--timeout=60", f"--image={IMAGE}", "--vram=20G", "--"]


def test_the_log_is_followed_while_the_job_runs(berth, pod_cluster):
    script = """echo started; until [ -e /tmp/go ]; do sleep 0.1; done
        printf '[%s]' "$@"; echo; exit 7"""
    # The kubelet would replace this with a variable's value, if berth did not escape it.
    arguments = [*AWKWARD, "$(KUBERNETES_SERVICE_HOST)"]
    with background(berth, *RUN, "sh", "-c", script, "sh", *arguments) as job:
        wait_for_output(job.process.stdout, "started")
        (pod,) = pod_cluster.run("kubectl", "get", "pods", "-oname").split()
        pod_cluster.run("kubectl", "exec", pod, "--", "touch", "/tmp/go")
        rest = job.process.communicate(timeout=60)[0]
    assert rest == "".join(f"[{each}]" for each in arguments) + "\n"
    assert job.process.returncode == 7
    assert not pod_cluster.run("kubectl", "get", "jobs", "-oname")


def test_the_kubelet_stops_a_job_at_its_time_limit(berth, pod_cluster):
    script = "trap 'exit 1' TERM; sleep 90 & wait"
    result = berth.run(*RUN[:-1], "--time-limit=5s", "--", "sh", "-c", script, status=124)
    assert "reached its time limit" in result.stderr
    assert not pod_cluster.run("kubectl", "get", "jobs", "-oname")


def test_a_command_that_the_image_lacks(berth, pod_cluster):
    result = berth.run(*RUN, "absent", status=None)
    assert result.returncode != 0 and "executable file not found" in result.stderr
