"""Made-up NVIDIA cards."""

from cli.harness import GIB, MIB

EMPTY_24_GIB = {"total": 24 * GIB, "reserved": 0, "used": 0}


def uuid(number, kind="GPU"):
    return f"{kind}-{number:02x}c0ffee-0000-4000-8000-0000000000{number:02x}"


def rtx_4090(bus, **changes):
    return {
        "name": "NVIDIA GeForce RTX 4090",
        "uuid": uuid(bus),
        "pci": f"00000000:{bus:02X}:00.0",
        "major": 8,
        "minor": 9,
        "units": 128,
        "clock": 2520,
        "max_clock": 3120,
        "memory_clock": 10501,
        "bus_width": 384,
        "l2": 72 * MIB,
        "total": 24564 * MIB,
        "reserved": 346 * MIB,
        "used": 1000 * MIB,
        "load": 3,
        "temperature": 41,
        "power": 22500,
        "ecc": 0,
        "clock_reasons": 1,
    } | changes


def rtx_3090(bus, **changes):
    design = {"minor": 6, "units": 82, "clock": 1695, "memory_clock": 9751, "l2": 6 * MIB}
    return rtx_4090(bus, name="NVIDIA GeForce RTX 3090", total=24576 * MIB, **design) | changes


def a100_in_slices(bus):
    """The parent refuses its memory, as it does to a container that holds only slices."""
    card = rtx_4090(bus, name="NVIDIA A100-SXM4-40GB", minor=0, units=108, total=None, mig=1)
    slices = [
        card
        | {"kind": "slice", "parent": card["uuid"], "slot": slot, "uuid": uuid(0x70 + slot, "MIG")}
        | {"name": f"{card['name']} MIG {profile}", "units": units}
        | {"total": size * MIB, "reserved": 0, "used": 0}
        for slot, profile, units, size in [(1, "1g.5gb", 14, 4864), (4, "3g.20gb", 42, 19968)]
    ]
    return [card, *slices]
