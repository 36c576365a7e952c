"""Run by `berth doctor` in the user's own Python, with `torch` or `onnx` as its argument.

Each finding is one line of standard output: "berth:", a kind, and a message.
"""

import sys

# With -c the working folder is first in sys.path, where a file could shadow a package.
sys.path = [folder for folder in sys.path if folder]

import importlib  # noqa: E402

# An ONNX model that returns its one float input, as a protocol buffer.
IDENTITY_MODEL = bytes.fromhex(
    "08073a370a100a017812017922084964656e746974791201675a0f0a0178120a0a08080112040a020801"
    "620f0a0179120a0a08080112040a0208014202100d"
)
GPU_PROVIDERS = ("CUDA", "ROCM", "MIGraphX", "OpenVINO", "Dml")


def say(kind: str, words: object) -> None:
    print("\nberth:", kind, " ".join(str(words).split()), flush=True)


def check_torch() -> None:
    torch = importlib.import_module("torch")
    # The public list is empty if CUDA cannot start, which is when it is needed most.
    built_in = getattr(getattr(torch, "_C", None), "_cuda_getArchFlags", None)
    say("targets", (built_in and built_in()) or " ".join(torch.cuda.get_arch_list()))


def check_onnx() -> None:
    onnx = importlib.import_module("onnxruntime")
    for provider in onnx.get_available_providers():
        if not provider.startswith(GPU_PROVIDERS):
            continue
        # A provider that cannot load is usually logged and skipped, and only sometimes raises.
        try:
            session = onnx.InferenceSession(IDENTITY_MODEL, providers=[provider])
            if provider not in session.get_providers():
                say("provider", provider)
        except Exception as error:
            say("provider", f"{provider} {error}")


try:
    {"torch": check_torch, "onnx": check_onnx}[sys.argv[1]]()
except Exception as failure:
    say("import", failure)
