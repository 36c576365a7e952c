"""A use of what berth 0.2.0 added. usage: script.py FOLDER MODEL SCRATCH CHECKPOINT

It needs an empty job store, and a machine with two idle NVIDIA GPUs of 24 GiB.
"""

import asyncio
import datetime
import sys
import threading
import typing

import berth

GIB = 1 << 30
ALIASES = {
    "Accelerator": "none cuda rocm metal oneapi directml vulkan opencl",
    "Accuracy": "verified approximate unknown",
    "Capability": "inference training conversion evaluation",
    "DeviceStatus": "available busy sleeping hidden error offline",
    "DeviceType": "cpu gpu npu",
    "Dtype": "bf16 fp16 fp32",
    "Engine": "llama.cpp vllm transformers diffusers mlx onnxruntime ollama",
    "ErrorCode": (
        "invalid_argument invalid_input unsatisfied system unsupported closed out_of_range"
        " out_of_memory compile_failed device_failed timed_out cancelled network"
    ),
    "Feature": (
        "fp16 bf16 fp8 fp4 int8 fp64 full_rate_fp64 tensor_cores ray_tracing atomics"
        " shared_memory concurrent_kernels dynamic_parallelism managed_memory unified_memory"
        " multi_gpu ecc sse4_2 avx avx2 fma f16c avx_vnni avx512f avx512bw avx512vl avx512_vnni"
        " avx512_bf16 avx512_fp16 amx_tile amx_int8 amx_bf16 amx_fp16 neon dotprod i8mm sve sve2"
        " sme"
    ),
    "JobState": "waiting running succeeded failed timed_out cancelled lost",
    "LeaseState": "held waiting suspended",
    "Level": "info warning error",
    "LinkKind": "nvlink xgmi pcie_switch host_bridge same_numa_node across_sockets",
    "Location": "any local network",
    "ModelKind": "generator encoder encoder_decoder vision speech pipeline",
    "Optimizer": "adamw_torch_fused adamw_torch adamw_bnb_8bit adafactor sgd",
    "OverLimit": "warn kill",
    "Policy": "fastest pack spread",
    "Sharding": "ddp fsdp",
    "Source": (
        "derived catalog procfs sysfs cgroup pci_ids nvml cuda nvidia_smi kfd hip level_zero"
        " opencl vulkan dxgi dxcore metal system measured slurm kubernetes config"
    ),
    "Strategy": "one_gpu split experts_on_cpu layers_on_cpu cpu",
    "TrainMethod": "full lora qlora",
    "VisibleAs": "auto index uuid",
}


def error_of(call, *arguments, **keywords):
    try:
        call(*arguments, **keywords)
    except berth.Error as error:
        return error.code
    return None


def use_types():
    for name, values in ALIASES.items():
        assert set(values.split()) <= set(typing.get_args(getattr(berth, name))), name
    assert typing.get_type_hints(berth.JobRecord)["state"] == berth.JobState
    assert typing.get_type_hints(berth.submit)["return"] is berth.JobList


def use_facts(folder):
    saved = berth.discover(from_=f"{folder}/inventory.json")
    first, second, worn = (device for device in saved.devices if device.type == "gpu")
    link = second.links[0]
    assert isinstance(link, berth.Link)
    assert (link.to, link.kind, link.count) == (first.id, "nvlink", 4)
    assert second.local_cpus == "0-1" and second.metrics.energy_j == 7200.5

    holder, waiter = saved.leases
    assert holder.job == "1.1" and waiter.place == 1 and second.lease_count == 1
    (process,) = second.processes
    assert process.user == "made-up" and process.leased and process.lease == holder.id

    errors = worn.errors
    assert isinstance(errors, berth.Errors)
    assert errors.uncorrected_ecc == 2 and errors.lifetime_uncorrected_ecc == 7
    assert errors.row_remap_pending and errors.row_remap_failed is False
    (xid,) = errors.xids
    assert isinstance(xid, berth.Xid)
    assert (xid.code, xid.count, xid.last_at) == (31, 2, "2026-12-31T12:00:00Z")

    pair = berth.resolve(saved, count=2, linked=True)
    assert set(pair.devices) == {first, second}
    assert "cpu" in [rejection.short_name for rejection in pair.rejected]

    cards = berth.catalog("4090")
    assert len(berth.catalog()) > len(cards)
    assert "4090" in berth.require(assume=cards[0].id).name


def use_doctor_and_bench(folder):
    checkup = berth.doctor(root=f"{folder}/capture", timeout=60)
    assert isinstance(checkup, berth.Checkup)
    assert not checkup and not checkup.healthy and checkup.complete
    assert "uncorrected_ecc" in [finding.code for finding in checkup.findings]

    result = berth.bench("cpu", accelerator="none", duration=0.05, keep=False, timeout=60)
    assert isinstance(result, berth.BenchResult)
    assert result.id == "cpu" and result.node and result.name != ""
    assert result.accelerator == "none" and result.kernels and result.buffer_bytes > 0
    assert result.read_bytes_per_second > 0 and result.copy_bytes_per_second > 0
    assert result.fp32_flops > 0 and result.fp64_flops > 0
    assert result.host_to_device_bytes_per_second != 0 and result.launch_latency_seconds != 0
    assert not result.kept and result.not_kept_reason
    peak = result.peak
    assert isinstance(peak, berth.Peak)
    assert 0 not in (peak.bandwidth_bytes_per_second, peak.fp32_flops, peak.fp64_flops)


def use_training(machine, checkpoint):
    how = {
        "count": 2,
        "dtype": "bf16",
        "packed": True,
        "train": "lora",
        "batch": 2,
        "sequence": 128,
        "gradient_checkpointing": True,
        "optimizer": "adamw_torch",
        "accumulation": 4,
        "lora_rank": 8,
        "lora_targets": ["q_proj", "v_proj"],
        "sharding": "fsdp",
    }
    (variant,) = berth.fit(checkpoint, inventory=machine, **how).variants
    assert {key: getattr(variant.options, key) for key in how} == how
    assert variant.options.engine == "transformers" and variant.assumed_calls
    assert variant.model.kind == "generator" and variant.model.base is None
    memory = variant.memory
    assert min(memory.gradients_bytes, memory.optimizer_bytes, memory.activations_bytes) > 0

    placement = variant.placements[0]
    assert placement.max_batch >= 2 and placement.max_sequence >= 128
    part = placement.devices[0]
    assert part.gradients_bytes + part.optimizer_bytes <= part.compute_bytes
    assert len(berth.resolve(machine, model=checkpoint, **how).devices) == 2


def use_models(checkpoint):
    machine = berth.discover(assume="2x RTX 4090", assume_ram="64GiB")
    assert berth.require(machine, accelerator="none").memory.total_bytes == 64 * GIB
    use_training(machine, checkpoint)

    (quantised,) = berth.fit(checkpoint, inventory=machine, quant="Q8_0").variants
    assert quantised.options.quant == quantised.model.quantization == "Q8_0"
    placement = quantised.placements[0]
    assert 0 < placement.least_tokens_per_second <= placement.most_tokens_per_second
    assert placement.full_context_tokens_per_second > 0 and placement.prompt_tokens_per_second > 0

    assert berth.fit(inventory=machine, context=512).variants[0].fits


def use_frameworks():
    with berth.reserve(vram="8GiB", only="cuda:1", timeout=60) as lease:
        (card,) = lease.devices
        lease.apply()
        assert lease.torch_device() == lease.torch_device(index=0) == "cuda:0"
        assert card.torch_device() == "cuda:0"
        provider, options = lease.onnx_providers(index=0)[0]
        assert provider == card.onnx_providers()[0][0] == "CUDAExecutionProvider"
        assert options["device_id"] == 0 and 0 < options["gpu_mem_limit"] <= 8 * GIB
        assert lease.llama_cpp_args() == card.llama_cpp_args() == ["--device", "CUDA0"]
        berth.release_applied()
        assert not lease.held


def check_failed_job(job):
    assert isinstance(job, berth.JobRecord)
    assert job.id == "1.2" and job.label == "sweep" and job.parameters == {"status": "3"}
    assert job.argv[-1] == "echo out 3; exit 3" and job.last_line == "out 3" and job.log
    assert job.state == "failed" and job.reason and job.exit_status == 3 and job.attempts == 2
    assert job.node and len(job.devices) == 1 and job.device_names == ["cuda:1"]
    assert job.reserved_vram_bytes == 2 * GIB and not job.peak_vram_bytes
    assert job.peak_ram_bytes > 0 and job.run_seconds >= 0
    assert job.submitted_at.endswith("Z") and job.started_at and job.ended_at
    assert job.place is job.url is job.remote_id is None and not job.stale


def check_sum(total):
    assert isinstance(total, berth.Submission)
    assert total.id == "1" and total.label == "sweep" and "{status}" in total.command[-1]
    assert total.size == 2 and total.counts == {"succeeded": 1, "failed": 1}
    assert not total.peak_vram_bytes and total.run_seconds >= 0 and not total.remaining_seconds
    assert total.urls == [] and total.stale == 0


def use_sweep():
    sweep = berth.submit(
        ["/bin/sh", "-c", "echo out {status}; exit {status}"],
        each={"status": [0, 3]},
        label="sweep",
        vram="2GiB",
        only="cuda:1",
        exclusive=False,
        at_once=1,
        retries=1,
        time_limit=datetime.timedelta(hours=1),
        over_limit="kill",
        bind_cpus=True,
        nodes=None,
        image=None,
        timeout=60,
    )
    assert isinstance(sweep, berth.JobList)
    assert [job.id for job in sweep] == ["1.1", "1.2"] and "" not in sweep.hints

    finished = berth.wait(sweep)
    assert len(finished) == len(finished.jobs) == 2 and not finished.succeeded
    check_failed_job(finished[1])
    check_sum(finished.submissions[0])
    assert berth.logs(finished[0]) == berth.logs("1.1") and "out 0\n" in berth.logs("1.1")
    assert berth.jobs(1) == berth.jobs("sweep")
    assert [job.id for job in berth.jobs(all=True, state="failed")] == ["1.2"]
    assert berth.wait(berth.retry("sweep"))[0].attempts > 2


def use_cancellation():
    job = berth.submit(["/bin/sleep", 600], after="1.1", timeout=60)
    stop = threading.Event()
    stop.set()
    assert error_of(berth.wait, job, stop=stop) == "cancelled"
    assert berth.cancel(job)[0].state == "cancelled"
    assert not berth.clean(older_than="1d")
    assert len(berth.clean()) == 3 and not berth.jobs()


async def use_asyncio():
    jobs = berth.submit(["/bin/sh", "-c", "exit {n}"], each="n=0", vram="auto", timeout=60)
    assert (await jobs).succeeded and (await jobs[0]).state == "succeeded"

    async with berth.reserve(count=2, wait="forever", timeout=60) as lease:
        assert lease.held
        queued = asyncio.Event()
        waiter = asyncio.create_task(
            berth.reserve_async(
                count=2,
                wait="forever",
                timeout=60,
                on_wait=lambda reason: queued.set(),
                stop=threading.Event(),
            )
        )
        await queued.wait()
        waiter.cancel()
        await asyncio.wait([waiter])
        assert waiter.cancelled()
    assert not lease.held
    async with await berth.reserve_async(count=2, wait="forever", timeout=60) as lease:
        assert len(lease.devices) == 2


use_types()
use_facts(sys.argv[1])
use_doctor_and_bench(sys.argv[1])
use_models(sys.argv[4])
use_frameworks()
use_sweep()
use_cancellation()
asyncio.run(use_asyncio())
