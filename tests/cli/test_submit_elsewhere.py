"""The same commands, for jobs on a real sshd, a real Slurm and a real Kubernetes."""

import contextlib
import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from cli.harness import assert_has, wait_until, write_program
from cli.kubelet import IMAGE, NODE
from cli.nodes import configure
from cli.remote_jobs import AWKWARD, wait_for_output
from cli.servers import Sandbox
from cli.sites import Site, route_ssh, start_ssh_node

pytestmark = pytest.mark.servers

# In a pod the command is process 1, which gets only the signals that it catches.
SLEEP = "trap 'exit 1' TERM; echo started; sleep 90 & wait"
GPU = "--vram=12G"


@pytest.fixture
def ssh_nodes(user, tool, build, tmp_path):
    with contextlib.ExitStack() as stack:

        def start(**cards):
            boxes = {name: stack.enter_context(Sandbox(tmp_path / name, name)) for name in cards}
            for name, box in boxes.items():
                start_ssh_node(box, tool, build, user, cards[name])
            route_ssh(user, boxes)
            flags = [f"--node=ssh://{name}" for name in cards]
            return Site(user, boxes, flags, "ssh", "*__jobs*")

        yield start


@pytest.fixture
def ssh(ssh_nodes):
    return ssh_nodes(box=4)


@pytest.fixture
def slurm(user, slurm_cluster, tmp_path):
    slurm_cluster.install_clients(tmp_path / "bin")
    yield Site(user, slurm_cluster, ["--node=slurm:"], "sbatch", "*")
    slurm_cluster.run("scancel", "--me")
    wait_until(lambda: not slurm_cluster.run("squeue", "-h"), "the queue to empty")


@pytest.fixture
def kubernetes(user, pod_cluster):
    flags = ["--node=kubernetes:", f"--image={IMAGE}"]
    return Site(user, pod_cluster, flags, "kubectl", "*create*")


@pytest.fixture(params=["ssh", "slurm", "kubernetes"])
def site(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["ssh", "slurm"])
def site_with_dependencies(request):
    return request.getfixturevalue(request.param)


def test_a_sweep_from_submit_to_clean(site, user):
    values = ["it's $HOME `id`", "a\r\nb \\ $(x) {n}"]
    # A pod's log would drop the carriage return.
    script = """printf '[%s]' "$BERTH_JOB" "$@" | tr '\\r' R; echo
        echo "last $1" >&2; exit $1"""
    sweep = ["--label=lr", "--each=n=0,3", "--each=v=" + ",".join(values), GPU]
    assert site.submit(script, *sweep, arguments=["{n}", "x{v}y", "{other}", *AWKWARD]) == "1"

    jobs = user.wait("lr", status=1)
    url = site.flags[0].removeprefix("--node=")
    good = {"state": "succeeded", "exit_status": 0, "attempts": 1, "url": url, "stale": False}
    bad = good | {"state": "failed", "exit_status": 3, "reason": "it exited with status 3"}
    assert_has(jobs, [good, good, bad, bad])
    assert all(job["node"] and job["remote_id"] and job["started_at"] for job in jobs)
    assert jobs[3]["last_line"]
    for job in jobs[1::2]:
        status, value = job["parameters"]["n"], job["parameters"]["v"]
        words = [job["id"], status, f"x{value}y".replace("\r", "R"), "{other}", *AWKWARD]
        (listed,) = user.json("logs", job["id"])["jobs"]
        output = Path(listed["log"]).read_text().replace(f"last {status}\n", "")
        assert output == "".join(f"[{word}]" for word in words) + "\n"
    assert user.logs("lr").count("last ") == 4
    assert not user.processes("__runner") or site.tool == "ssh"

    assert [job["id"] for job in user.json("retry", "1.3")["jobs"]] == ["1.3"]
    assert_has(user.wait("1.3", status=1), [bad | {"attempts": 2}])
    assert user.logs("1.3").count("last 3") == 2

    assert user.run("clean").stderr == ""
    assert user.jobs("--all") == []
    if site.tool == "kubectl":
        assert not site.box.run("kubectl", "get", "jobs", "-oname")
    if site.tool == "ssh":
        assert not list(site.box["box"].folder.glob(".local/state/berth/*/logs/*"))


def test_cancel_one_job_and_then_the_rest(site, user):
    site.submit(SLEEP, "--each=n=1..4", "--at-once=2", GPU)
    site.until("1", "running", "running", "waiting", "waiting")
    with user.start("logs", "1.1", "--follow") as follower:
        wait_for_output(follower.stdout, "started")
        cancelled = {"state": "cancelled", "reason": "it was cancelled"}
        assert_has(user.json("cancel", "1.1", "1.3")["jobs"], [cancelled, cancelled])
        assert follower.wait(60) == 0
    site.until("1", "cancelled", "running", "cancelled", "running")
    user.run("cancel", "1")
    assert_has(user.wait("1", status=1), [cancelled] * 4)
    assert "started" in user.logs("1.2") and user.logs("1.3") == ""


def test_a_pod_that_is_deleted_while_its_log_is_read_keeps_what_was_saved(kubernetes, user):
    kubernetes.submit(SLEEP, GPU)
    kubernetes.until("1", "running")
    assert user.first_line("1") == "started"
    gone = """echo 'Error from server (NotFound): pods "x" not found' >&2; exit 1"""
    undo = kubernetes.intercept("kubectl", f'case " $* " in *" logs "*) {gone};; esac')
    assert user.logs("1") == "started\n"
    undo()
    user.run("cancel", "1")


def test_a_node_out_of_reach_makes_jobs_stale(site, user):
    site.submit(SLEEP, GPU)
    site.until("1", "running")
    looks_through = {"ssh": "ssh", "sbatch": "squeue", "kubectl": "kubectl"}[site.tool]
    reconnect = site.intercept(looks_through, "echo 'no route to host' >&2; exit 255")
    listed = user.json("jobs")
    assert_has(
        listed, {"jobs": [{"state": "running", "stale": True}], "submissions": [{"stale": 1}]}
    )
    assert "no route to host" in listed["hints"][0]
    assert "running (stale)" in user.run("jobs").stdout
    with user.start("wait") as waiter:
        wait_for_output(waiter.stderr, "is unreachable")
        assert "not cancelled yet" in user.run("cancel", "1", status=3).stderr
        reconnect()
        assert waiter.wait(60) == 1
    assert_has(user.jobs(), [{"state": "cancelled", "stale": False}])


def times_run(site):
    if site.tool == "kubectl":
        return len(site.box.run("kubectl", "get", "pods", "-oname").split())
    return len((site.user.home / "journal").read_text().split())


@pytest.mark.parametrize("had_arrived", [True, False])
def test_a_submit_that_is_cut_off_and_repeated_runs_each_job_once(site, user, had_arrived):
    sweep = [f"echo $1 >>{user.home}/journal || true", "--each=n=1..2", GPU]
    mend = site.kill_the_sender(delivers=had_arrived)
    site.submit(*sweep, arguments=["{n}"], status=-signal.SIGKILL)
    mend()
    assert site.submit(*sweep, arguments=["{n}"]) == "1"
    if not had_arrived:
        # The first call was only held up on its way.
        subprocess.run([site.programs / "late"], env=user.environment, capture_output=True)
    assert [job["attempts"] for job in user.wait("1")] == [1, 1]
    if site.tool == "sbatch":
        wait_until(lambda: not site.box.run("squeue", "-h"), "the late array to end")
    assert times_run(site) == 2
    assert site.submit(*sweep, arguments=["{n}"]) == "2"


def test_after_is_left_to_the_node(site_with_dependencies, user):
    site = site_with_dependencies
    script = f"until [ -e {user.home}/go ]; do sleep 0.05; done; exit $1"
    site.submit(script, "--each=n=0,1", GPU, arguments=["{n}"])
    site.submit("true", "--after=1.1", GPU)
    site.submit("true", "--after=1", GPU)
    assert user.states("2", "3") == ["waiting", "waiting"]
    assert "cannot wait for 1" in user.run("submit", "--after=1", "--", "true", status=2).stderr
    user.go()
    dropped = {"state": "cancelled", "reason": "it comes after 1, which had not succeeded"}
    assert_has(user.wait("2", "3", status=1), [{"state": "succeeded"}, dropped])
    site.submit("true", "--after=1", GPU)
    assert_has(user.jobs("4"), [dropped])


def test_no_node_can_wait_for_a_job_here(slurm, user):
    user.submit()
    said = user.run("submit", *slurm.flags, "--after=1", "--", "true", status=2).stderr
    assert "which runs on this machine" in said and len(user.jobs()) == 1
    user.run("cancel", "1")
    slurm.submit("true", "--after=1")
    assert "berth wait 1" in " ".join(user.run("retry", "1", "2", status=2).stderr.split())
    assert user.states() == ["cancelled", "cancelled"]


def test_ssh_nodes_share_a_sweep_by_their_room(ssh_nodes, user):
    site = ssh_nodes(large=3, small=1)

    def nodes(name):
        return sorted(job["node"] for job in user.jobs(name))

    site.submit("true", "--each=n=1..8", GPU)
    assert nodes("1") == ["large"] * 6 + ["small"] * 2
    assert all(job["device_names"] for job in user.wait("1"))
    site.submit(SLEEP, "--each=n=1..2", "--only=large/", "--exclusive")
    site.until("2", "running", "running")
    site.submit("true", "--each=n=1..4", "--exclusive")
    assert nodes("3") == ["large"] * 2 + ["small"] * 2
    user.wait("3")
    site.submit("sleep 5", "--each=n=1..4", "--at-once=1", "--time-limit=0.2s", GPU)
    assert len(set(nodes("4"))) == 1
    assert {job["state"] for job in user.wait("4", status=1)} == {"timed_out"}


def test_python_sends_jobs_and_reads_their_logs(ssh, python):
    printed = python.script("""
        each = {"n": ["a,b", 2]}
        sweep = berth.submit(["echo", "{n}"], each=each, nodes="ssh://box", timeout=60)
        print(sweep[0].url, berth.wait(sweep).succeeded, berth.logs(1).split())
    """)
    assert printed == "ssh://box True ['a,b', '2']\n"


def test_an_ssh_node_uses_the_same_folder_if_it_has_it(ssh, user, tmp_path):
    (project := tmp_path / "project").mkdir()
    ssh.submit("pwd", GPU, folder=project)
    user.wait()
    assert user.logs("1") == f"{project}\n"

    (empty := tmp_path / "empty").mkdir()
    (hidden := project / "only-here").mkdir()
    ssh.box["box"].mount(empty, project)
    said = user.run("submit", *ssh.flags, "--", "pwd", folder=hidden).stderr
    assert "there is no folder" in said
    user.wait()
    assert user.logs("2") == f"{ssh.box['box'].folder}\n"


def test_a_node_that_is_gone_for_good_is_cancelled_and_cleaned(ssh, user):
    ssh.submit(SLEEP, GPU)
    ssh.intercept("ssh", "exit 255")
    user.run("clean")
    assert len(user.jobs()) == 1
    user.run("cancel", "1", status=3)
    assert "may still be running" in user.run("clean").stderr and user.jobs() == []
    user.run("submit", *ssh.flags, "--", "true", status=3)
    assert user.jobs() == []


def test_a_berth_of_the_last_release_says_that_it_is_too_old(ssh, user, tool):
    old = tool("berth-0.1.0") / "bin/berth"
    write_program(ssh.box["box"].folder / ".local/bin/berth", f'#!/bin/sh\nexec {old} "$@"')
    said = user.run("submit", *ssh.flags, "--accelerator=none", "--", "true", status=3).stderr
    assert "too old" in " ".join(said.split()) and user.jobs() == []


def test_a_sweep_beyond_the_array_limit_is_divided(slurm, user):
    script = "mkdir alone && echo $SLURM_ARRAY_JOB_ID $1 && rmdir alone"
    slurm.submit(script, "--each=n=1..8", "--at-once=1", "--accelerator=none", arguments=["{n}"])
    jobs = user.wait()
    arrays, values = zip(*map(str.split, user.logs("1").splitlines()), strict=True)
    assert values == tuple("12345678") and len(set(arrays)) == 2
    assert jobs[7]["remote_id"] == f"{arrays[7]}_1"


def test_results_outlast_slurms_memory(slurm, user):
    slurm.submit("exit $1", "--each=n=0,7", GPU, arguments=["{n}"])
    slurm.submit(SLEEP, GPU)
    slurm.until("2", "running")
    user.first_line("2")
    slurm.box.run("scancel", user.jobs("2")[0]["remote_id"])
    wait_until(lambda: not slurm.box.run("squeue", "-h"), "the queue to empty")
    slurm.intercept("squeue", "exit")
    results = [("succeeded", 0), ("failed", 7), ("cancelled", None)]
    assert [(job["state"], job["exit_status"]) for job in user.jobs()] == results


def test_signals_for_the_batch_shell_alone_reach_the_command(slurm, user):
    # Under cgroups, Slurm signals only that shell.
    traps = "trap 'echo usr1' USR1; trap 'echo term; exit 1' TERM"
    slurm.submit(f"{traps}; echo $PPID; while :; do sleep 0.05; done", "--retries=1", GPU)
    shell = int(user.first_line("1"))
    os.kill(shell, signal.SIGUSR1)
    wait_until(lambda: "usr1" in user.logs("1"), "the first signal")
    slurm.intercept("squeue", '[ -z "$SLURM_JOB_ID" ] || { echo TimeLimit; exit; }')
    os.kill(shell, signal.SIGTERM)
    wait_until(lambda: not slurm.box.run("squeue", "-h"), "the queue to empty")
    write_program(slurm.programs / "squeue", "#!/bin/sh")
    assert_has(user.jobs(), [{"state": "timed_out", "attempts": 1}])
    assert user.logs("1").split()[1:] == ["usr1", "term"]


def test_slurm_retries_and_limits_the_time(slurm, user):
    slurm.submit("echo try; exit 4", "--retries=1", "--time-limit=90s", GPU)
    wait_until(lambda: "BeginTime" in (user.jobs()[0]["reason"] or ""), "the job to be requeued")
    task = user.jobs()[0]["remote_id"]
    assert slurm.box.run("squeue", "-ho%l", f"--jobs={task}") == "2:00\n"
    # Slurm pauses two minutes before a further attempt.
    slurm.box.run("scontrol", "update", f"jobid={task}", "starttime=now")
    assert_has(user.wait(status=1), [{"state": "failed", "exit_status": 4, "attempts": 2}])
    assert user.logs("1") == "try\ntry\n"


def test_a_job_that_succeeds_at_its_second_attempt_lets_later_ones_start(slurm, user):
    script = "until [ -e go ]; do sleep 0.05; done; ! mkdir first-attempt"
    slurm.submit(script, "--each=n=1,2", "--retries=1", GPU)
    slurm.submit("true", "--after=1", GPU)
    user.go()

    def requeued():
        return [job for job in user.jobs("1") if "BeginTime" in (job["reason"] or "")]

    wait_until(requeued, "a job to be requeued")
    slurm.box.run("scontrol", "update", f"jobid={requeued()[0]['remote_id']}", "starttime=now")
    user.wait("1", "2")


def test_what_sbatch_refuses_is_not_stored(slurm, user):
    configure(user.berth, '[[nodes]]\nurl="slurm:"\nsbatch_options=["--constraint=absent"]')
    said = user.run("submit", "--location=network", "--", "true", status=3).stderr
    assert "Invalid feature" in " ".join(said.split()) and user.jobs() == []


def test_a_retry_that_is_refused_keeps_the_results(slurm, user):
    slurm.submit("echo why; exit 3", GPU)
    before = user.wait(status=1)
    slurm.intercept("sbatch", "exit 1")
    user.run("retry", "1", status=3)
    assert user.jobs() == before and before[0]["last_line"] == "why"


def test_a_slurm_job_fails_without_its_folder_or_its_program(slurm, user, tmp_path):
    (gone := tmp_path / "gone").mkdir()
    slurm.submit(f"until [ -e {user.home}/go ]; do sleep 0.05; done", GPU)
    slurm.submit("pwd", "--after=1", GPU, folder=gone)
    user.submit(*slurm.flags, GPU, command=["pyhton"])
    gone.rmdir()
    user.go()
    without_folder, without_program = (job["last_line"] for job in user.wait("2", "3", status=1))
    assert without_folder == f"berth: this node has no folder {gone}"
    assert "pyhton" in without_program[:30]


def test_a_retry_keeps_to_the_limit_and_a_removed_log_is_missed(ssh, user):
    ssh.submit(f"[ $1 != 1 ] || exit 1; {SLEEP}", "--each=n=1..2", "--at-once=1", arguments=["{n}"])
    ssh.until("1", "failed", "running")
    next(ssh.box["box"].folder.glob(".local/state/berth/*/logs/1/2.log")).unlink()
    assert "was removed on the node" in user.run("logs", "1.2", status=3).stderr
    assert "--at-once" in user.run("retry", "1", status=1).stderr
    assert user.run("cancel", "1").stdout == "1 failed, 1 cancelled\n"


def test_one_silent_ssh_node_does_not_hold_up_the_other(ssh_nodes, user):
    site = ssh_nodes(a=1, b=1)
    site.submit(SLEEP, "--each=n=1..2", GPU)
    by_node = {job["node"]: job["id"] for job in user.jobs()}
    mend = site.intercept("ssh", 'case " $* " in *" -- b "*) exec sleep 600;; esac')
    assert user.run("cancel", by_node["a"]).stderr == ""
    assert_has(user.jobs(by_node["b"], "--timeout=0.1"), [{"stale": True}])
    mend()
    user.run("cancel", "1")


def test_the_rest_of_a_sweep_is_sent_by_repeating_it(slurm, user):
    sweep = [f"echo $1 >>{user.home}/journal", "--each=n=1..8", "--accelerator=none"]
    allow = slurm.intercept("sbatch", f"mkdir {user.home}/first || exit 1")
    slurm.submit(*sweep, arguments=["{n}"], status=3)
    assert [job["state"] for job in user.wait(status=1)] == ["succeeded"] * 6 + ["lost"] * 2
    allow()
    user.run("retry", "1.7")
    assert slurm.submit(*sweep, arguments=["{n}"]) == "1"
    user.wait()
    assert sorted((user.home / "journal").read_text().split()) == list("12345678")


def test_kubernetes_retries_and_limits_the_time(kubernetes, user):
    kubernetes.submit("echo try; exit 4", "--retries=1", GPU)
    kubernetes.submit(SLEEP, "--time-limit=2s", GPU)
    said = user.run("submit", *kubernetes.flags, "--after=1", "--", "true", status=2).stderr
    assert "cannot wait for another Job" in " ".join(said.split())
    expected = [{"state": "failed", "exit_status": 4, "attempts": 2}, {"state": "timed_out"}]
    assert_has(user.wait("1", "2", status=1), expected)
    assert user.logs("1") == "try\ntry\n"


def test_a_large_sweep_becomes_several_jobs_that_share_the_limit(kubernetes, user):
    long_values = "--each=text=" + "x" * 20_000
    kubernetes.submit(SLEEP, long_values, "--each=n=1..40", "--at-once=3", GPU)
    items = json.loads(kubernetes.box.run("kubectl", "get", "jobs", "-ojson"))["items"]
    specs = [item["spec"] for item in items]
    assert sum(spec["completions"] for spec in specs) == 40
    assert sorted(spec["parallelism"] for spec in specs) == [1, 2]
    (term,) = specs[0]["template"]["spec"]["affinity"]["nodeAffinity"][
        "requiredDuringSchedulingIgnoredDuringExecution"
    ]["nodeSelectorTerms"]
    assert "NVIDIA-L4" in str(term) and NODE not in str(term)
    assert len(json.dumps(specs)) < 20_000
    owners = "-ojsonpath={.items[*].metadata.ownerReferences[0].name}"
    owned = kubernetes.box.run("kubectl", "get", "configmaps", owners).split()
    assert {item["metadata"]["name"] for item in items} <= set(owned)
    assert user.run("cancel", "1").stdout == "40 cancelled\n"
