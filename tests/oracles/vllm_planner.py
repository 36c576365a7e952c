"""vLLM's own parser, model and cache planner, on the meta device of a GPU that is not there.

It needs a stand-in for libcuda to import, and no network. vLLM keeps what it learns of the GPU
while it is imported, so the variable POSED_CARD gives that: [name, [major, minor], bytes].
"""

# ruff: noqa: E402

import importlib
import json
import os
import sys
import types
from unittest import mock

os.environ |= dict.fromkeys(
    ["VLLM_NO_USAGE_STATS", "HF_HUB_OFFLINE", "VLLM_HAS_FLASHINFER_CUBIN"], "1"
) | {"CUDA_VISIBLE_DEVICES": "", "VLLM_LOGGING_LEVEL": "ERROR"}

import torch
import vllm.platforms
from vllm.platforms.cuda import CudaPlatform

NAME, (MAJOR, MINOR), TOTAL_BYTES = json.loads(os.environ["POSED_CARD"])
card = types.SimpleNamespace(
    name=NAME, major=MAJOR, minor=MINOR, total_memory=TOTAL_BYTES, multi_processor_count=100
)
torch.cuda.get_device_capability = lambda *_, **__: (card.major, card.minor)
torch.cuda.get_device_name = lambda *_, **__: card.name
torch.cuda.get_device_properties = lambda *_, **__: card
torch.cuda.current_device = lambda: 0
torch.cuda.Stream = torch.cuda.Event = mock.Mock
CudaPlatform.current_device = staticmethod(lambda: torch.device("meta"))
vllm.platforms._current_platform = CudaPlatform()

from torch.testing._internal.distributed.fake_pg import FakeStore
from vllm.config import set_current_vllm_config
from vllm.distributed import parallel_state
from vllm.engine.arg_utils import AsyncEngineArgs
from vllm.entrypoints.cli.serve import ServeSubcommand
from vllm.model_executor.layers.attention_layer_base import AttentionLayerBase
from vllm.model_executor.model_loader.utils import initialize_model, process_weights_after_loading
from vllm.model_executor.models import registry
from vllm.usage.usage_lib import UsageContext
from vllm.utils.argparse_utils import FlexibleArgumentParser
from vllm.utils.torch_utils import set_default_torch_dtype
from vllm.v1.attention.backends import utils as backends
from vllm.v1.core import kv_cache_planning as planning
from vllm.v1.worker.gpu.attn_utils import get_kv_cache_layer_configs

# Imported once, and not in the process of each case.
for name in ("flashinfer", "vllm.model_executor.models.transformers", "vllm.compilation.backends"):
    importlib.import_module(name)

# Each case has a process of its own already.
registry._run_in_subprocess = lambda work: work()


class OnMeta(torch.overrides.TorchFunctionMode):
    """Some layers name the device of their buffers themselves."""

    def __torch_function__(self, function, _, arguments=(), keywords=None):
        keywords = keywords or {}
        if "cuda" in str(keywords.get("device")):
            keywords["device"] = "meta"
        return function(*arguments, **keywords)


def pose_as_several(count):
    assert tuple(vllm.platforms.current_platform.get_device_capability()) == (MAJOR, MINOR)
    os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(map(str, range(count)))
    CudaPlatform.device_count = classmethod(lambda _: count)


def parse(argv):
    parser = FlexibleArgumentParser()
    ServeSubcommand().subparser_init(parser.add_subparsers())
    arguments = parser.parse_args(argv[1:])
    arguments.model = arguments.model_tag
    engine = AsyncEngineArgs.from_cli_args(arguments)
    return engine.create_engine_config(usage_context=UsageContext.OPENAI_API_SERVER)


def join_as_first_rank(config):
    size = config.parallel_config.tensor_parallel_size
    torch.distributed.init_process_group("fake", FakeStore(), rank=0, world_size=size)
    new_group = torch.distributed.new_group
    torch.distributed.new_group = lambda ranks, **_: new_group(ranks, backend="fake")
    coordinator = parallel_state.GroupCoordinator.__init__

    def without_communicator(self, *arguments, **keywords):
        alone = {"use_device_communicator": False, "use_message_queue_broadcaster": False}
        coordinator(self, *arguments, **keywords | alone)

    parallel_state.GroupCoordinator.__init__ = without_communicator
    parallel_state.in_the_same_node_as = lambda *_, **__: [True] * size
    parallel_state.init_distributed_environment(size, 0, "env://", 0, "fake")
    parallel_state.initialize_model_parallel(size)


def bytes_of(tensors):
    storages = {each.untyped_storage()._cdata: each.untyped_storage().nbytes() for each in tensors}
    return sum(storages.values())


def repack(model, config):
    """Some kernels' repacking reads the weights, which the meta device cannot do."""
    before = [(module, dict(module._parameters)) for module in model.modules()]
    try:
        with set_default_torch_dtype(config.model_config.dtype):
            process_weights_after_loading(model, config.model_config, torch.device("meta"))
    except Exception:
        for module, parameters in before:
            module._parameters = parameters
        return False
    return True


def cache_for_all_sequences(config):
    vllm.platforms.current_platform.update_block_size_for_backend(config)
    layers = get_kv_cache_layer_configs(config)
    if (block := planning.resolve_mamba_block_size(config, [layers])) is not None:
        config.cache_config.mamba_block_size = block
        layers = get_kv_cache_layer_configs(config)
    modules = vllm.config.get_layers_from_vllm_config(config, AttentionLayerBase).values()
    layouts = backends.get_supported_kv_cache_layouts({each.get_attn_backend() for each in modules})
    backends.resolve_kv_cache_layout(
        config, [[each.name for each in layouts]], list(layers.values())
    )
    groups = planning.get_global_kv_cache_groups(config, [layers])
    builder = planning.get_kv_cache_config_builder(config)
    each = planning._max_memory_usage_bytes_from_groups(builder, config, groups)
    return each * config.scheduler_config.max_num_seqs


def plan(argv):
    """What the first GPU would hold. It raises what vLLM raises for a command that it refuses."""
    config = parse(argv)
    vllm.platforms.current_platform.check_if_supports_dtype(config.model_config.dtype)
    config.device_config.device = torch.device("meta")
    with set_current_vllm_config(config), OnMeta():
        join_as_first_rank(config)
        with set_default_torch_dtype(config.model_config.dtype), torch.device("meta"):
            model = initialize_model(config)
        is_repacked = repack(model, config)
        return {
            "weights_bytes": bytes_of(model.parameters()),
            "is_repacked": is_repacked,
            "cache_bytes": cache_for_all_sequences(config),
            "block_tokens": config.cache_config.block_size,
            "batch_tokens": config.scheduler_config.max_num_batched_tokens,
            "dtype": str(config.model_config.dtype).removeprefix("torch."),
        }


if __name__ == "__main__":
    # The number of GPUs, and then a command.
    pose_as_several(int(sys.argv[1]))
    print(json.dumps(plan(sys.argv[2:])))
