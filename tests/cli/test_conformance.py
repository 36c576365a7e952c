"""Runs tests/conformance on each back end: the CPU and PoCL for real, CUDA and HIP on stand-ins."""

import re

import pytest

from cli.harness import MIB
from cli.nvidia import rtx_4090

pytestmark = pytest.mark.threads

# A stand-in's second card is tested, since the first would hide a call that forgot its device.
SECOND_CARD = "0000:02:00.0"


@pytest.fixture
def conforms(berth, build):
    def run(*arguments, **variables):
        program = build / "bin/berth_conformance"
        printed = berth.run(*arguments, "--gtest_brief=1", program=program, **variables).stdout
        assert re.search(r"PASSED  \] [1-9]", printed)

    return run


def test_the_cpu(conforms):
    conforms("none")


@pytest.mark.servers
def test_opencl_on_pocl(conforms, pocl):
    conforms("opencl", "cpu")


def test_cuda_on_the_stand_in(conforms, drivers):
    sizes = {"total": 256 * MIB, "reserved": 0, "used": 0}
    drivers.install(rtx_4090(1, **sizes), rtx_4090(2, **sizes))
    conforms("cuda", SECOND_CARD)


@pytest.mark.servers
def test_hip_on_the_stand_in(conforms, drivers):
    radeon = {"kind": "radeon", "name": "Radeon RX 7900 XTX", "total": 256 * MIB}
    drivers.install(radeon | {"bus": 1}, radeon | {"bus": 2}, parts=["hip"])
    conforms("rocm", SECOND_CARD)
