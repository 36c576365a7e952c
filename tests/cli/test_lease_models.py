"""Leases for a made-up model that is too large for its stand-in card, and so runs in many ways."""

import json
import re

import pytest

from cli import architectures
from cli.harness import GIB, MIB
from cli.test_leases import card, granted, refused


@pytest.fixture
def model(tmp_path):
    network = architectures.llama(layers=32, width=2048, heads=16, inner=8192, vocabulary=32000)
    return f"--model={network.write(tmp_path)}"


def small_card(used):
    return card(1, total=2 * GIB, used=used)


def layers_in(command):
    return int(re.search(r"--n-gpu-layers (\d+)", command)[1])


def planned_layers(berth, model):
    return layers_in(" ".join(berth.json("resolve", model)["argv"]))


def test_a_desktop_on_the_card_does_not_keep_a_model_waiting(berth, drivers, model):
    drivers.install(small_card(0))
    when_idle = planned_layers(berth, model)
    assert "smaller placement" not in berth.run("run", "--dry-run", model).stderr

    drivers.install(small_card(200 * MIB))
    now = planned_layers(berth, model)
    assert 0 < now < when_idle < 32
    assert layers_in(berth.run("run", "--dry-run", model).stdout) == now
    said = berth.run("run", "--wait=0", model, "--", "/bin/true").stderr
    assert layers_in(said) == now
    assert "gets a smaller placement" in said


def test_a_model_waits_for_a_lease_rather_than_take_the_cpu(berth, jobs, drivers, model):
    drivers.install(small_card(200 * MIB))
    holder = jobs.hold("--vram=1700MiB")
    assert "no room now for the model" in refused(berth, model)
    berth.run("run", "--dry-run", model, status=125)
    waiter = jobs.queue(model)
    holder.end()
    assert waiter.started().visible == "0"


def test_a_model_waits_for_a_lease_that_leaves_it_no_gpu_beside_an_outsider(
    berth, jobs, drivers, model
):
    drivers.install(card(1, used=21 * GIB))
    first = jobs.hold(model)
    refused(berth, model)
    second = jobs.queue(model)
    first.end()
    assert second.started().visible == "0"


def test_a_model_waits_for_a_leased_gpu_though_an_outsider_has_filled_another(
    berth, jobs, drivers, model
):
    drivers.install(card(1, used=24 * GIB), card(2))
    jobs.hold("--vram=24GiB")
    refused(berth, model)
    berth.run("run", "--dry-run", model, status=125)


def test_a_model_does_not_wait_for_a_gpu_that_is_too_small_to_help(berth, jobs, drivers, model):
    drivers.install(card(1, used=21 * GIB), card(2, total=GIB))
    jobs.hold("--only=cuda:1")
    granted(berth, model)
    berth.run("run", "--dry-run", model)


def test_a_model_does_not_wait_for_a_lease_that_is_too_small_to_help(berth, jobs, drivers, model):
    drivers.install(card(1, used=24 * GIB - 100 * MIB))
    jobs.hold("--vram=16MiB")
    granted(berth, model)
    berth.run("run", "--dry-run", model)


def test_a_model_waits_for_a_card_that_it_only_needs_beside_outsiders(berth, jobs, drivers, model):
    drivers.install(card(1, used=24 * GIB - 1900 * MIB), card(2, used=24 * GIB - 1200 * MIB))
    holder = jobs.hold("--only=cuda:1", "--vram=600MiB")
    berth.run("run", "--dry-run", model, status=125)
    waiter = jobs.queue(model)
    for _ in range(8):
        granted(berth, "--only=cuda:1", "--vram=64MiB")
    assert "earlier jobs come first" in refused(berth, "--only=cuda:1", "--vram=64MiB")
    holder.end()
    assert sorted(waiter.started().visible.split(",")) == ["0", "1"]


@pytest.mark.parametrize("leased", [0, 1])
def test_a_model_takes_the_free_one_of_two_like_cards(jobs, drivers, model, host_pids, leased):
    cards = [card(number, total=2 * GIB, used=200 * MIB) for number in (1, 2)]
    drivers.install(*cards)
    holder = jobs.hold(f"--only=cuda:{leased}", "--vram=1700MiB")
    use = f"{holder.command_pid} {1700 * MIB}"
    cards[leased] = card(leased + 1, total=2 * GIB, used=1900 * MIB, processes=use)
    drivers.install(*cards)
    assert jobs.hold(model, "--count=1").visible == str(1 - leased)


def test_a_gpu_that_the_engine_cannot_use_does_not_send_a_model_to_the_cpu(berth, model):
    def device(name, accelerator, leased=0):
        memory = dict.fromkeys(["total_bytes", "free_bytes"], 24 * GIB)
        memory |= {"leased_bytes": leased, "available_bytes": 24 * GIB - leased}
        kind = {"type": "cpu" if name == "cpu" else "gpu", "accelerators": [accelerator]}
        return {"id": name, "status": "available", "location": "local", "memory": memory} | kind

    def rehearse(leased, status):
        devices = [device("a", "cuda", leased), device("b", "opencl"), device("cpu", "none")]
        saved = json.dumps({"devices": devices})
        return berth.run("run", "--dry-run", "--from=-", model, stdin=saved, status=status)

    assert layers_in(rehearse(0, status=0).stdout) > 0
    assert "no room now" in rehearse(24 * GIB, status=125).stderr


def test_a_model_looks_again_before_it_makes_do_unless_it_may_not_wait(berth, drivers, model):
    def probes(*flags):
        before = len(drivers.calls("nvml_init"))
        berth.run("run", "--timeout=60", *flags, model, "--", "/bin/true")
        return len(drivers.calls("nvml_init")) - before

    drivers.install(small_card(200 * MIB))
    assert probes("--wait=0") == 1
    assert probes() > 1


def test_a_model_that_could_not_run_notices_when_it_can(jobs, drivers, model):
    drivers.install(small_card(2 * GIB - MIB))
    blocked = jobs.queue("--vram=2000MiB")
    waiter = jobs.queue(model, "--accelerator=cuda")
    drivers.install(small_card(200 * MIB))
    assert waiter.started().visible == "0"
    assert not blocked.has_started()


def test_no_room_is_kept_for_a_model_that_no_lease_is_in_the_way_of(berth, jobs, drivers, model):
    drivers.install(card(1, total=5 * GIB, used=4 * GIB))
    jobs.hold("--vram=900MiB")
    waiter = jobs.queue(model, "--exclude=cpu")
    for _ in range(10):
        granted(berth, "--vram=64MiB")
    assert not waiter.has_started()


def test_a_model_is_woken_behind_a_job_that_a_new_desktop_blocks(jobs, drivers, model):
    drivers.install(small_card(0))
    holder = jobs.hold("--vram=1GiB")
    blocked = jobs.queue("--vram=2000MiB")
    waiter = jobs.queue(model)
    drivers.install(small_card(200 * MIB))
    holder.end()
    assert waiter.started().visible == "0"
    assert not blocked.has_started()


def test_a_model_that_makes_do_keeps_its_place_in_the_queue(jobs, drivers, model):
    drivers.install(small_card(200 * MIB))
    holder = jobs.hold("--vram=1GiB")
    waiter = jobs.queue(model)
    later = jobs.queue("--vram=1GiB")
    holder.end()
    newcomer = jobs.queue(model)
    waiter.started().end()
    later.started().end()
    newcomer.started()


def test_a_model_that_cannot_make_do_holds_nobody_up(jobs, drivers, model):
    drivers.install(card(1, used=23 * GIB))
    waiter = jobs.queue(model, "--exclude=cpu")
    jobs.hold("--vram=512MiB")
    assert not waiter.has_started()


def test_a_model_that_wants_its_gpu_whole_waits_for_any_process(berth, drivers, model):
    drivers.install(card(1, used=300 * MIB, processes=f"4194303 {300 * MIB}"))
    refused(berth, model, "--exclusive")
    berth.run("run", "--dry-run", model, "--exclusive", status=125)


def test_a_model_goes_to_the_cpu_only_where_it_may(berth, drivers, model):
    drivers.install(small_card(2 * GIB - MIB))
    said = berth.run("run", "--wait=0", model, "--", "/bin/true").stderr
    assert "the job gets the CPU; cuda:0: has 1 MiB available" in said
    assert "processes outside berth" in refused(berth, model, "--accelerator=cuda")


def test_a_model_makes_do_with_the_lease_that_it_is_within(berth, drivers, model):
    drivers.install(card(1))
    inner = [berth.program, "run", model, "--", "/bin/true"]
    said = berth.run("run", "--vram=1900MiB", "--ram=2GiB", "--", *inner).stderr
    assert 0 < layers_in(said) < 32
