"""How fast `berth fit` says a model runs, beside published results of llama-bench."""

import re

import pytest

from cli import architectures, speed_fit
from cli.fitting import cpu, fit, gpu
from cli.speed_fit import GENERATION, PROMPT
from cli.speed_results import models, read_results

SPEEDS = ("", "least_", "most_", "full_context_", "prompt_")
AMPERE = {"vendor": "nvidia", "architecture": "Ampere", "cores": 10000}


def speeds_of(variant):
    placement = variant["placements"][0]
    return {name.rstrip("_") or "likely": placement[f"{name}tokens_per_second"] for name in SPEEDS}


def speeds(berth, model, devices, *options):
    return speeds_of(fit(berth, model, devices, *options))


def assumed(berth, model, hardware, *options):
    (variant,) = berth.json("fit", model, "--assume", hardware, *options)["variants"]
    return speeds_of(variant)


def known(estimates):
    return {name for name, speed in estimates.items() if speed is not None}


def published(berth):
    return read_results(lambda hardware: berth.json("list", "--assume", hardware)["devices"][0])


def test_the_method_meets_its_targets_on_devices_left_out_of_the_fitting(berth):
    results = published(berth)
    pairs = speed_fit.left_out(GENERATION, results, "device")
    median, most, _ = speed_fit.errors(GENERATION, pairs)
    assert len(pairs) > 250
    assert median < 0.10
    assert most < 0.30
    assert speed_fit.coverage(pairs) >= 0.95
    median, _, _ = speed_fit.errors(PROMPT, speed_fit.left_out(PROMPT, results, "device"))
    assert median < 0.15


def test_berth_gives_what_the_method_does_for_every_published_result(berth, tmp_path):
    """Where this fails after a change to the results or the catalog, run cli.speed_fit again."""
    results = published(berth)
    files = {name: each.write(tmp_path / name) for name, each in models().items()}
    costs = {
        (rule, *kind): rule.costs(results, *kind)
        for rule in (GENERATION, PROMPT)
        for kind in {(each.vendor, each.architecture) for each in results}
    }
    held = []
    for result in results:
        context = result.depth or 256
        ours = assumed(berth, files[result.model], result.hardware, "--context", context)
        compared = {"full_context" if result.depth else "likely": GENERATION}
        compared |= {"prompt": PROMPT} if result.prompt else {}
        for name, rule in compared.items():
            fitted = rule.estimate(costs[rule, result.vendor, result.architecture], result)
            assert ours[name] == pytest.approx(fitted, rel=0.01), (name, result)
        if not result.depth:
            held.append(ours["least"] <= result.generation <= ours["most"])
    assert sum(held) >= 0.95 * len(held)


def test_the_less_is_known_of_a_gpu_the_wider_is_the_range(berth, tmp_path):
    model = architectures.llama().write(tmp_path)
    fitted, novel, nameless = (
        speeds(berth, model, [gpu(0, 24, **facts)])
        for facts in (AMPERE, AMPERE | {"architecture": "Novel"}, {})
    )
    for wider in (novel, nameless):
        assert wider["most"] / wider["least"] > 1.3 * fitted["most"] / fitted["least"]
    assert novel["prompt"]
    assert nameless["prompt"] is None


def test_a_figure_without_measurements_behind_it_is_null(berth, tmp_path):
    model = architectures.llama().write(tmp_path)
    host = cpu(64, measured={"read_bytes_per_second": 5 * 10**10})
    card = gpu(0, 24, **AMPERE)
    assert known(speeds(berth, model, [cpu(64)])) == set()
    assert known(speeds(berth, model, [host])) == {"likely"}
    assert known(speeds(berth, model, [gpu(0, 3, **AMPERE), host])) == {"likely"}
    assert known(assumed(berth, model, "GTX 1660", "--context", 256)) >= {"least", "full_context"}
    assert assumed(berth, model, "GTX 1660", "--context", 256)["prompt"] is None
    assert speeds(berth, model, [card], "--flash-attention", "off")["full_context"] is None
    latent = architectures.deepseek2().write(tmp_path)
    assert speeds(berth, latent, [gpu(0, 999, **AMPERE)])["full_context"] is None


def test_a_measured_rate_caps_the_peak_or_stands_in_for_it(berth, tmp_path):
    model = architectures.llama().write(tmp_path)

    def likely(read, peak=10**12):
        facts = {"measured": {"read_bytes_per_second": read}}
        card = gpu(0, 24, memory={"bandwidth_bytes_per_second": peak}, **AMPERE, **facts)
        return speeds(berth, model, [card])["likely"]

    assert likely(None, peak=None) is None
    assert likely(10**13) == likely(None)
    # A token reads over 4 GB.
    assert 15 < likely(10**11) < 25
    assert 15 < likely(10**11, peak=None) < 25
    host = cpu(64, measured={"read_bytes_per_second": 5 * 10**10})
    assert 5 < speeds(berth, model, [host])["likely"] < 11


def test_a_full_context_is_one_sequences_and_slows_a_hybrid_less(berth, tmp_path):
    def kept(network, *options):
        estimates = assumed(berth, network.write(tmp_path), "RTX 5090", *options)
        return estimates["full_context"] / estimates["likely"]

    dense = kept(architectures.llama(), "--context", "32k")
    assert dense == kept(architectures.llama(), "--context", "64k", "--parallel", 2)
    assert dense < 0.7 < kept(architectures.qwen35(), "--context", "32k") < 1


def test_the_text_has_the_range_and_the_prompt_rate(berth, tmp_path):
    model = architectures.llama().write(tmp_path)
    text = berth.run("fit", model, "--assume", "RTX 3090", COLUMNS=200).stdout
    pattern = (
        r"estimated (\d+)-(\d+) .* likely (\d+) \((\d+) with a full .*\nPrompt: +roughly (\d+)"
    )
    printed = [int(each) for each in re.search(pattern, text).groups()]
    estimates = assumed(berth, model, "RTX 3090")
    names = ("least", "most", "likely", "full_context", "prompt")
    assert printed == pytest.approx([estimates[name] for name in names], rel=0.05)
