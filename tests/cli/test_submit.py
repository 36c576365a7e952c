"""`berth submit` and the job commands, with real processes on made-up cards."""

import contextlib
import os
import signal
import socket
import sqlite3
import stat
import subprocess
import sys
import time
from pathlib import Path

import pytest

from cli.harness import (
    GIB,
    assert_has,
    is_alive,
    wait_until,
    with_mounts,
    write_program,
    write_tree,
)
from cli.nvidia import uuid
from cli.submitting import UNTIL_GO


def shell(script, *arguments):
    return ["sh", "-c", script, "sh", *arguments]


def test_a_sweep_runs_every_combination_and_keeps_each_result(user):
    command = shell('echo "$1 $BERTH_JOB"; echo warned >&2', "{seed}/{lr}/{other}")
    flags = ["--label=grid", "--vram=5GiB", "--each=seed=1..3", "--each", "lr=1e-3,3e-4"]
    assert user.submit(*flags, command=command) == "1"
    jobs = user.wait("grid")
    values = [(seed, lr) for seed in "123" for lr in ("1e-3", "3e-4")]
    assert [job["parameters"] for job in jobs] == [{"seed": s, "lr": lr} for s, lr in values]
    expected = {"id": "1.4", "label": "grid", "state": "succeeded", "reason": None, "attempts": 1}
    assert_has(jobs[3], expected | {"exit_status": 0, "reserved_vram_bytes": 5 * GIB})
    assert jobs[3]["argv"][-1] == "2/3e-4/{other}"
    assert jobs[3]["node"] == socket.gethostname()
    assert jobs[3]["devices"] in ([uuid(1)], [uuid(2)])
    assert jobs[3]["submitted_at"] <= jobs[3]["started_at"] <= jobs[3]["ended_at"]
    assert user.logs("1.4") == "2/3e-4/{other} 1.4\nwarned\n"
    assert user.logs("grid").count("warned") == 6


def test_values_stay_text(user):
    values = ["$(touch hacked)", "; touch hacked", "{x}", "a b", "'\"\\", "-n", "é\x1b[2J"]
    user.submit("--each", "x=" + ",".join(values), command=["printf", "%s", "<{x}>"])
    user.wait()
    assert [user.logs(f"1.{n + 1}") for n in range(len(values))] == [f"<{x}>" for x in values]
    assert not (user.home / "hacked").exists()
    assert "\x1b" not in user.run("jobs", "1").stdout


def test_a_job_has_the_folder_variables_and_umask_of_its_submit(user):
    folders = [write_tree(user.home / name, {"file": name}) for name in ("a", "b")]
    command = shell('cat file; echo "${TOKEN-unset}"; umask; read -r _ || echo "no input"')
    user.submit("--count=2")
    user.submit(command=command, folder=folders[0], umask=0o027, TOKEN="s3cret\nvalue")
    user.submit(command=command, folder=folders[1], umask=0o002)
    user.go()
    user.wait("2", "3")
    assert user.logs("2") == "a\ns3cret\nvalue\n0027\nno input\n"
    assert user.logs("3") == "b\nunset\n0002\nno input\n"
    assert "s3cret" not in user.run("jobs", "--json").stdout


def test_a_job_has_the_limits_of_its_own_submit(user):
    report = shell("ulimit -Sn; nproc; nice")
    submit = [user.berth.program, "submit", "--", *report]
    cpu = min(os.sched_getaffinity(0))
    user.submit("--accelerator=none")
    for prefix in f"ulimit -Sn 200; nice -n 3 taskset -c {cpu}", "":
        limited = {"env": user.environment, "text": True}
        name = subprocess.check_output(shell(f'{prefix} "$@"', *submit), **limited).strip()
        user.wait(name)
        assert user.logs(name) == subprocess.check_output(
            shell(f'{prefix} "$@"', *report), **limited
        )


def test_the_store_and_the_logs_are_private(user):
    user.submit(umask=0)
    user.first_line("1")
    files = [user.store.parent, user.store, *user.store.rglob("*")]
    assert {"jobs.db", "1.log"} <= {file.name for file in files}
    assert [file for file in files if stat.S_IMODE(file.stat().st_mode) & 0o077] == []


def test_jobs_outlive_the_terminal_and_the_runner_exits_when_idle(user):
    script = f'"{user.berth.program}" submit --each n=1..3 -- "$@"; read -r _'
    with subprocess.Popen(
        shell(script, *UNTIL_GO),
        env=user.environment,
        cwd=user.home,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
    ) as terminal:
        assert terminal.stdout.readline() == b"1\n"
        os.killpg(terminal.pid, signal.SIGHUP)
        assert terminal.stdout.read() == b"", "nothing keeps the terminal open"
    user.go()
    wait_until(lambda: len(list(user.store.glob("logs/1/*"))) == 3, "the jobs, unattended")
    wait_until(lambda: not list(user.all_processes()), "the runner to exit")
    assert user.states() == ["succeeded"] * 3


def test_a_waiting_job_is_a_row_and_a_sweep_holds_few_places(user):
    user.submit("--each", "n=1..5000")
    wait_until(lambda: len(user.json("leases")["leases"]) == 6, "two holders and four waiters")
    leases = user.json("leases")["leases"]
    assert sorted(lease["job"] for lease in leases) == ["1"] * 4 + ["1.1", "1.2"]
    assert [lease["place"] for lease in leases] == [None, None, 1, 2, 3, 4]
    assert len(user.processes("__worker")) == 6
    for command in "leases", "top":
        table = user.run(command).stdout
        assert " 1.2 " in table
        assert "waiting #4" in table
    (job,) = user.jobs("1.5000")
    assert_has(job, {"state": "waiting", "place": 4998, "log": None})
    assert job["reason"] == "no GPU is free"


def test_a_run_gets_its_turn_within_a_long_sweep(user):
    user.submit("--each", "n=1..1000", command=["sleep", "0.1"])
    wait_until(lambda: "succeeded" in user.states("1.1"), "the sweep to start")
    user.run("run", "--count=2", "--", "true")
    assert user.states("1").count("waiting") > 900


def test_sweeps_that_wait_for_gpus_do_not_hold_up_a_job_for_the_cpu(user):
    user.submit("--count=2")
    user.first_line("1")
    for size in range(1, 7):
        user.submit(f"--vram={size}GiB", "--each=n=1..9")
    user.wait(user.submit("--accelerator=none", command=["true"]))


def test_at_once_limits_a_sweep(user):
    user.submit("--vram=1GiB", "--at-once=2", "--each", "n=1..5")
    user.first_line("1.1")
    user.first_line("1.2")
    user.submit("--vram=1GiB", command=["true"])
    user.wait("2")
    assert user.states("1") == ["running"] * 2 + ["waiting"] * 3
    assert user.jobs("1.3")[0]["reason"] == "at most 2 may run at once"
    user.go()
    user.wait("1")


def test_a_job_starts_after_others_or_is_cancelled(user):
    user.submit("--label=first", "--vram=1GiB")
    user.submit("--vram=1GiB", "--each=status=0,1", command=shell("exit {status}"))
    user.submit("--after=first", "--after=2.1", command=["true"])
    user.submit("--after=2", command=["true"])
    user.submit("--after=4", command=["true"])
    assert [job["state"] for job in user.wait("4", "5", status=1)] == ["cancelled"] * 2
    assert "after 4, which had not succeeded" in user.jobs("5")[0]["reason"]
    assert_has(user.jobs("3"), [{"state": "waiting", "reason": "it comes after 1"}])
    user.go()
    user.wait("3")


def test_retries_are_further_tries_and_retry_starts_afresh(user):
    succeeds_at = 'echo try >> "tries-$1"; echo trying; [ "$(wc -l < "tries-$1")" -ge "$1" ]'
    user.submit("--retries=1", "--each=n=1,2,4", command=shell(succeeds_at, "{n}"))
    outcomes = [(job["state"], job["attempts"]) for job in user.wait(status=1)]
    assert outcomes == [("succeeded", 1), ("succeeded", 2), ("failed", 2)]
    assert [job["id"] for job in user.json("retry", "1")["jobs"]] == ["1.3"]
    assert [job["attempts"] for job in user.wait("1")] == [1, 2, 4]
    assert user.logs("1.3") == "trying\n" * 4


def test_a_failure_shows_its_last_line(user):
    user.submit(command=shell(r"echo early; printf '10%%\r20%%\rKeyError: 3\n\n' >&2; exit 7"))
    user.submit(command=["no-such-program"])
    user.submit(command=shell("kill -SEGV $$"))
    failed, missing, crashed = user.wait("1", "2", "3", status=1)
    assert_has(failed, {"state": "failed", "exit_status": 7, "last_line": "KeyError: 3"})
    assert_has(missing, {"state": "failed", "exit_status": 127})
    assert_has(crashed, {"exit_status": 139, "reason": "it was ended by signal 11"})
    table = user.run("jobs").stdout
    assert "exit 7: KeyError: 3" in table
    assert "cannot run 'no-such-program'" in table


def test_a_sweep_folds_into_a_line_with_its_progress_and_end(user):
    script = 'case "$1" in 1|2) ;; 3) echo boom; exit 1 ;; *) exec sleep 60 ;; esac'
    user.submit("--label=big", "--each=n=1..40", command=shell(script, "{n}"))
    wait_until(lambda: user.states("1")[2:5] == ["failed", "running", "running"], "the fifth")
    _, sweep, fault = user.run("jobs").stdout.splitlines()
    for part in "big", " 3/40", "ends in about", "1 failed, 2 succeeded, 2 running, 35 waiting":
        assert part in sweep
    assert fault.split()[:3] == ["1.3", "n=3", "failed"]
    assert "waiting #35" in user.run("jobs", "big").stdout.splitlines()[40]
    assert [job["id"] for job in user.jobs("--state=running")] == ["1.4", "1.5"]


# A child in a session of its own, one that is orphaned as well, and the job itself.
TREE = "setsid sleep 99 & a=$!; b=$(setsid sh -c 'sleep 99 >/dev/null & echo $!'); echo $a $b $$"


def test_cancel_ends_every_process_and_drops_the_waiting_jobs(user):
    user.submit("--count=2", "--each=n=1..3", command=shell(TREE + "; wait"))
    pids = user.first_line("1.1").split()
    assert user.states("1") == ["running", "waiting", "waiting"]
    assert user.json("cancel", "1.3")["jobs"][0]["state"] == "cancelled"
    assert all(map(is_alive, pids))
    assert user.run("cancel", "1").stdout == "3 cancelled\n"
    assert not any(map(is_alive, pids))
    assert [job["attempts"] for job in user.wait(status=1)] == [1, 0, 0]
    wait_until(lambda: not user.json("leases")["leases"], "the leases to end")


def test_a_job_that_ignores_sigterm_keeps_its_lease_until_it_is_killed(user):
    stubborn = "trap 'echo asked' TERM; echo $$; while :; do sleep 0.1; done"
    user.submit("--count=2", "--time-limit=2s", command=shell('setsid sh -c "$1" & wait', stubborn))
    pid = user.first_line("1")
    user.submit(command=shell(f"! grep -s '^State:.*[RS] ' /proc/{pid}/status"))
    user.wait("2")
    assert "asked" in user.logs("1")
    assert_has(user.wait("1", status=1), [{"state": "timed_out", "exit_status": 124}])


def test_what_a_job_leaves_running_ends_with_it(user):
    user.submit(command=shell(TREE))
    user.wait()
    assert not any(map(is_alive, user.logs("1").split()))


def test_a_command_that_ends_in_time_has_not_timed_out(user):
    lingers = "(trap 'sleep 3; exit' TERM; touch ready; sleep 99 & wait) &"
    user.submit("--time-limit=2s", command=shell(f"{lingers} until [ -e ready ]; do :; done"))
    user.wait()


def test_run_has_a_time_limit_too(user):
    result = user.run("run", "--time-limit=0.3s", "--", *shell(TREE + "; wait"), status=124)
    assert "time limit" in result.stderr
    assert not any(map(is_alive, result.stdout.split()))


def test_a_job_may_submit_jobs_that_outlive_it(user):
    user.submit(command=[user.berth.program, "submit", "--", *UNTIL_GO])
    user.wait("1")
    assert "only that lease's GPUs" in " ".join(user.logs("1").split())
    user.first_line("2")
    user.go()
    user.wait("2")


def test_logs_follows_a_job_from_before_its_start_to_its_end(user):
    user.submit("--count=2")
    user.submit(command=shell("echo one; until [ -e more ]; do sleep 0.02; done; printf two"))
    with user.start("logs", "2", "--follow") as follower:
        user.go()
        assert follower.stdout.readline() == "one\n"
        (user.home / "more").touch()
        assert follower.stdout.read() == "two"
    assert follower.returncode == 0


def test_clean_removes_finished_jobs_but_not_what_is_needed(user):
    user.submit("--each=n=1..2", command=["echo", "done"], TOKEN="s3cret-of-the-first")
    user.submit(command=["true"])
    user.wait("1", "2")
    user.submit("--after=2", "--label=last")
    assert user.run("clean", "--older-than=1h").stdout == "Removed 0 jobs.\n"
    assert [job["id"] for job in user.json("clean")["jobs"]] == ["1.1", "1.2"]
    assert not (user.store / "logs/1").exists()
    user.go()
    user.wait("last")
    user.run("clean")
    assert user.run("jobs", "--all").stdout == "No jobs.\n"
    wait_until(lambda: not list(user.all_processes()), "the runner to exit")
    user.run("clean")
    assert not any(b"s3cret" in file.read_bytes() for file in user.store.glob("jobs.db*"))
    assert user.submit(command=["true"]) == "4", "an id is never given twice"


def test_cleaning_turns_no_failure_into_a_success(user):
    user.submit(command=["false"])
    user.wait(status=1)
    with contextlib.closing(sqlite3.connect(user.store / "jobs.db", 60)) as database, database:
        database.execute("UPDATE totals SET last_ended_at = last_ended_at - 2 * 3600 * 1000")
    user.submit("--after=1", command=["true"])
    user.wait(status=1)
    user.submit()
    with user.start("wait", "1", "3") as waiting:
        files = Path(f"/proc/{waiting.pid}/fd")
        wait_until(lambda: any("-shm" in os.path.realpath(each) for each in files.iterdir()), "it")
        time.sleep(2)  # nothing shows when it has looked the jobs up
        user.run("clean", "--older-than=1h")
        assert "removed by `berth clean`" in waiting.communicate()[1]
    assert waiting.returncode == 3
    user.run("retry", "2")
    assert_has(user.wait("2", status=1), [{"state": "cancelled", "attempts": 0}])


def test_a_label_means_its_latest_submission(user):
    for word in "old", "new":
        user.submit("--label=same", command=["echo", word])
    user.wait("1", "2")
    assert user.logs("same") == "new\n"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("submit", "the command is missing"),
        ("submit --each n=1..100001 -- x", "at most 100000 jobs"),
        ("submit --each a=1..1000 --each b=1..1000 --each c=1..1000 -- x", "at most 100000 jobs"),
        ("submit --each n=1..99999999999999999 -- x", "at most 100000 jobs"),
        ("submit --each n -- x", "has no values"),
        ("submit --each n=1,,2 -- x", "stray comma"),
        ("submit --each n=0.1..0.5 -- x", "not a range of whole numbers"),
        ("submit --each n=1 --each n=2 -- x", "given twice"),
        ("submit --after 7 -- x", "there is no job '7'"),
        ("submit --label 12.3 -- x", "cannot look like a job id"),
        ("submit --at-once 0 -- x", "1 or more"),
        ("submit --time-limit 0 -- x", "above 0"),
        ("submit --vram auto --total-vram 8GiB -- x", "cannot be combined"),
        ("submit --image x -- x", "--image is for a job on Kubernetes"),
        ("submit --node kubernetes: -- x", "needs --image"),
        ("submit --node slurm: --vram auto -- x", "does not support --vram auto"),
        ("submit --node slurm: --over-limit kill -- x", "does not support --over-limit"),
        ("submit --node http://127.0.0.1:1 -- x", "never runs commands"),
        ("logs nothing", "there is no job 'nothing'"),
        ("cancel 1.1", "there is no job"),
        ("jobs --state asleep", "the known ones are waiting"),
    ],
)
def test_bad_input_is_refused_and_stores_nothing(user, arguments, words):
    assert words in " ".join(user.run(*arguments.split(), status=2).stderr.split())
    assert user.jobs("--all") == []


def test_likely_mistakes_are_pointed_out(user):
    def said(*arguments):
        return " ".join(user.run(*arguments).stderr.split())

    assert "{seed} is not in the command" in said("submit", "--each=seed=1", "--", "echo", "{sede}")
    assert "'pyhton' was not found" in said("submit", "--label=typo\r", "--", "pyhton")
    user.wait("typo", status=1)
    assert "`berth retry 2 3` retries both" in said("submit", "--after=typo", "--", "true")
    user.wait("3", status=1)
    assert "3 will be cancelled" in said("retry", "3")
    user.submit(command=[write_program(user.home / "dos", "#!/bin/sh\r\ntrue\r")])
    assert "CRLF" in user.wait("4", status=1)[0]["reason"]


def test_typos_in_a_sweep_are_pointed_out(user):
    def said(each, word):
        return " ".join(user.run("submit", f"--each={each}", "--", "echo", word).stderr.split())

    assert "seed=1-3 is a single value; for a range, write 1..3" in said("seed=1-3", "{seed}")
    assert "write {seed}, without the $" in said("seed=1", "${seed}")
    assert "write" not in said("x=1e-3,-3,2024-01", "{x}")


def test_a_script_in_the_current_folder_needs_its_path(user):
    write_program(user.home / "train.py", "#!/bin/sh")
    hint = "write `./train.py` or `python train.py`"
    for command, status in ("run", 127), ("submit", 0):
        assert hint in " ".join(user.run(command, "--", "train.py", status=status).stderr.split())


def test_the_log_of_a_python_job_keeps_up(user):
    user.submit(command=[sys.executable, "-c", "import time; print('epoch 1'); time.sleep(99)"])
    assert user.first_line("1") == "epoch 1"


def test_the_table_keeps_what_tells_jobs_apart(user):
    each = ["--each=data=web/openwebtext-subset", "--each=size=large,small", "--each=seed=11,12"]
    command = ["echo", "{size}", "{seed}", "{data}"]
    user.submit(*each, command=command, CUDA_VISIBLE_DEVICES="1")
    user.wait()
    row = user.run("jobs", "1").stdout.splitlines()[2].split()
    assert row[:4] + row[5:6] == ["1.2", "size=large", "seed=12", "succeeded", "0000:02:00.0"]
    narrow = user.run("jobs", "1", COLUMNS="40").stdout.splitlines()
    assert max(map(len, narrow)) <= 40
    assert narrow[4].split()[:4] == ["1.4", "size=small", "seed=12", "succeeded"]


def test_a_need_that_can_never_be_met_is_refused_at_once(user):
    assert "24 GiB" in user.run("submit", "--vram=30GiB", "--", "true", status=1).stderr
    assert user.jobs("--all") == []


def test_other_commands_leave_sqlite_and_the_store_alone(user):
    assert "libsqlite3" not in user.run("list", LD_DEBUG="files").stderr
    assert user.run("jobs").stdout == "No jobs.\n"
    assert not (user.home / ".local").exists()
    assert "libsqlite3" in user.run("wait", LD_DEBUG="files").stderr


@pytest.mark.parametrize(
    ("settings", "is_warned"),
    [
        ({"logind.conf": "[Login]\n#KillUserProcesses=yes"}, False),
        ({"logind.conf": "[Login]\r\nKillUserProcesses = Yes\r\nKillExcludeUsers="}, True),
        ({"logind.conf": "[Login]\nKillUserProcesses=yes"}, False),
        ({"logind.conf.d/9.conf": "[Login]\nKillOnlyUsers=root\nKillExcludeUsers=x"}, True),
    ],
)
def test_submit_says_where_logind_would_end_the_jobs(user, tmp_path, settings, is_warned):
    with open("/proc/self/cgroup") as groups:
        if ".slice/" in groups.read():
            pytest.skip("systemd manages this process, so its real place decides")
    etc = write_tree(tmp_path / "etc/systemd", settings).parent
    write_tree(etc, {"passwd": "root:x:0:0::/:/bin/sh"})
    mounted = with_mounts(user.berth, tmp_path, {"/etc": etc})
    said = mounted.run("submit", "--", "/bin/true").stderr
    assert ("loginctl enable-linger" in " ".join(said.split())) == is_warned
