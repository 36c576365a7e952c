"""Runs a model on fake tensors as a GPU would, and counts their memory.

Where CUDA differs in what it allocates, its choice is made here: the attention kernel, dropout's
mask of bytes, the operations that autocast widens, and the weight that bitsandbytes unpacks.
"""

import contextlib
import weakref
from unittest import mock

import bitsandbytes
import torch
import transformers.masking_utils
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.nn import functional
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

aten = torch.ops.aten
is_autocast_enabled = torch.is_autocast_enabled
# The caching allocator's unit.
BLOCK = 512


class LiveBytes(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.now = 0
        self.peak = 0
        self.known = set()

    def add(self, tensor):
        storage = tensor.untyped_storage()
        if id(storage) not in self.known:
            size = -(-storage.nbytes() // BLOCK) * BLOCK
            self.known.add(id(storage))
            self.now += size
            self.peak = max(self.peak, self.now)
            weakref.finalize(storage, self.remove, id(storage), size)

    def remove(self, key, size):
        self.known.remove(key)
        self.now -= size

    def __torch_dispatch__(self, operation, types, arguments=(), keywords=None):
        result = operation(*arguments, **(keywords or {}))
        for each in tree_leaves(result):
            if isinstance(each, torch.Tensor):
                self.add(each)
        if operation is torch.ops.bitsandbytes.gemm_4bit.default:
            unpacked = arguments[2][0] * arguments[2][1] * result.element_size()
            self.peak = max(self.peak, self.now + unpacked)
        return result


def attention(query, key, value, attn_mask=None, dropout_p=0.0, is_causal=False, **_):
    """As on an A100: FlashAttention where it can be, and else the memory-efficient kernel."""
    if is_autocast_enabled("cpu"):
        query, key, value = (x.to(torch.get_autocast_dtype("cpu")) for x in (query, key, value))
    if attn_mask is None and query.dtype != torch.float32:
        return aten._scaled_dot_product_flash_attention(query, key, value, dropout_p, is_causal)[0]
    if key.shape[1] != query.shape[1]:
        arguments = (query, key, value, None, dropout_p, is_causal)
        return aten._scaled_dot_product_attention_math(*arguments, enable_gqa=True)[0]
    if attn_mask is not None:
        attn_mask = torch.where(attn_mask, torch.zeros((), dtype=query.dtype), float("-inf"))
        attn_mask = attn_mask.expand(*query.shape[:3], key.shape[2])
    arguments = (query, key, value, attn_mask, query.requires_grad, dropout_p, is_causal)
    return aten._scaled_dot_product_efficient_attention(*arguments)[0]


def dropout(tensor, p=0.5, training=True, inplace=False):
    return aten.native_dropout(tensor, p, True)[0] if training and p > 0 else tensor


class GroupedProduct(torch.autograd.Function):
    """A GPU takes any type here, but the check on fake tensors only bf16."""

    @staticmethod
    def forward(context, rows, matrices):
        context.save_for_backward(rows if matrices.requires_grad else None, matrices)
        return rows.new_empty(len(rows), matrices.shape[-1])

    @staticmethod
    def backward(context, gradient):
        matrices = context.saved_tensors[1]
        for_matrices = torch.empty_like(matrices) if context.needs_input_grad[1] else None
        return gradient.new_empty(len(gradient), matrices.shape[1]), for_matrices


def grouped_mm(rows, matrices, offs):
    if matrices.dtype == torch.bfloat16:
        return torch._grouped_mm(rows, matrices, offs=offs)
    return GroupedProduct.apply(rows, matrices)


def in_32_bits(function):
    def widened(*arguments, **keywords):
        if is_autocast_enabled("cpu"):
            arguments = [each.float() if torch.is_tensor(each) else each for each in arguments]
        return function(*arguments, **keywords)

    return widened


@contextlib.contextmanager
def fake_gpu(is_padded):
    """A fake tensor has no values, so whether any sequence is padded is answered here."""

    def needs_no_mask(padding, length, *more):
        window = more[-1] if more else None
        return not is_padded and (window is None or length < window)

    masks = transformers.masking_utils
    replacements = [
        (functional, "scaled_dot_product_attention", attention),
        (functional, "dropout", dropout),
        (functional, "grouped_mm", grouped_mm),
        (functional, "layer_norm", in_32_bits(functional.layer_norm)),
        (functional, "softmax", in_32_bits(functional.softmax)),
        (torch, "pow", in_32_bits(torch.pow)),
        (torch, "is_autocast_enabled", lambda *_: is_autocast_enabled("cpu")),
        (masks, "_ignore_causal_mask_sdpa", needs_no_mask),
        (masks, "_ignore_bidirectional_mask_sdpa", needs_no_mask),
        (masks, "find_packed_sequence_indices", lambda _: None),
        (bitsandbytes.functional, "has_avx512bf16", lambda: False),
        (bitsandbytes.functional, "create_dynamic_map", lambda **_: torch.empty(256)),
        (bitsandbytes.functional, "name2qmap", {}),
    ]
    with contextlib.ExitStack() as stack:
        for replacement in replacements:
            stack.enter_context(mock.patch.object(*replacement))
        stack.enter_context(FakeTensorMode(allow_non_fake_inputs=True))
        yield
