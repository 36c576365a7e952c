"""Fits the constants of berth's speed estimate, and reports the error on devices left out.

usage, in tests/: python3 -m cli.speed_fit PATH_OF_BERTH

It rewrites src/models/memory/speed_table.hpp. A time is a sum of terms, each a known amount of
work times a cost. The costs are fitted to all results, then to each vendor's, and then to each
architecture's. Each step starts from the one before, and stays near it where results are few.
"""

import json
import math
import statistics
import subprocess
import sys
from collections import Counter
from pathlib import Path

from cli.speed_results import read_results

HEADER = Path(__file__).resolve().parents[2] / "src/models/memory/speed_table.hpp"

BATCH = 512
NOISE = 0.08  # Between two people's runs on one card, as a share.
DRIFT = 0.5  # How far a cost is expected to move in one step, as a logarithm.
TAIL = 0.02  # The share of results that a range leaves out at each end.


def generation_terms(result):
    work = result.work
    return (
        work.read_bytes / result.bandwidth,
        work.cache_bytes / result.bandwidth,
        work.weights / result.cores * 1e-9,
        work.layers * 1e-6,
        work.expert_layers * 1e-6,
    )


def prompt_terms(result):
    work = result.work
    return (
        work.all_bytes / BATCH / result.bandwidth,
        work.weights / result.cores * 1e-9,
        work.layers * 1e-6,
    )


class Rule:
    """`start` is where the costs begin, and `freedom` scales how far each may drift."""

    def __init__(self, terms, speed, start, freedom):
        self.terms, self.speed, self.start, self.freedom = terms, speed, start, freedom

    def estimate(self, costs, result):
        return 1 / sum(cost * term for cost, term in zip(costs, self.terms(result), strict=True))

    def fit(self, results, prior):
        """Gauss-Newton on logarithms, with less weight for outliers and for a device's repeats."""
        results = [each for each in results if self.speed(each)]
        repeats = Counter(each.device for each in results)
        rows = [
            ([term * self.speed(each) for term in self.terms(each)], repeats[each.device] ** -0.5)
            for each in results
        ]
        size = len(prior)
        pulls = [(NOISE / DRIFT / each) ** 2 for each in self.freedom]
        shifts = [0.0] * size
        for _ in range(12):
            costs = [cost * math.exp(shift) for cost, shift in zip(prior, shifts, strict=True)]
            system = [[0.0] * size + [-pulls[i] * shifts[i]] for i in range(size)]
            for terms, weight in rows:
                parts = [cost * term for cost, term in zip(costs, terms, strict=True)]
                total = sum(parts)
                miss = math.log(total)
                weight *= NOISE / max(NOISE, abs(miss))
                slopes = [(i, part / total) for i, part in enumerate(parts) if part]
                for i, slope in slopes:
                    system[i][size] -= weight * slope * miss
                    for j, other in slopes:
                        system[i][j] += weight * slope * other
            for i in range(size):
                system[i][i] += pulls[i]
            steps = solve(system)
            shifts = [a + max(-0.5, min(0.5, b)) for a, b in zip(shifts, steps, strict=True)]
            # Nothing is read faster than the peak bandwidth.
            shifts[0] = max(shifts[0], -math.log(prior[0]))
        return [cost * math.exp(shift) for cost, shift in zip(prior, shifts, strict=True)]

    def costs(self, results, vendor, architecture=None):
        if vendor is None:
            # Of a GPU that the catalog does not know, the cores are unknown too.
            return self.fit(results, [*self.start[:2], 0, *self.start[3:]])
        costs = self.fit(results, self.start)
        costs = self.fit([each for each in results if each.vendor == vendor], costs)
        return self.fit([each for each in results if each.architecture == architecture], costs)


def solve(system):
    """Gauss-Jordan. The matrix is positive definite, so it needs no pivoting."""
    for i, row in enumerate(system):
        row[:] = [each / row[i] for each in row]
        for other in system:
            if other is not row:
                other[:] = [a - other[i] * b for a, b in zip(other, row, strict=True)]
    return [row[-1] for row in system]


# Memory's rate varies least between GPUs, and arithmetic's most.
GENERATION = Rule(
    generation_terms, lambda each: each.generation, (1.1, 1.5, 1, 50, 30), (0.1, 0.5, 2, 1, 1)
)
PROMPT = Rule(prompt_terms, lambda each: each.prompt, (1.1, 0.5, 1), (0.1, 3, 1))

# What is left out of the fitting, and what is then still known of the device.
LEVELS = {
    "device": lambda result: (result.vendor, result.architecture),
    "architecture": lambda result: (result.vendor,),
    "vendor": lambda result: (None,),
}


def left_out(rule, results, level):
    """Pairs each result with its estimate by costs that were fitted without its whole `level`."""
    pairs = []
    for name in dict.fromkeys(getattr(each, level) for each in results):
        hidden = [each for each in results if getattr(each, level) == name and rule.speed(each)]
        if hidden:
            others = [each for each in results if getattr(each, level) != name]
            costs = rule.costs(others, *LEVELS[level](hidden[0]))
            pairs += [(each, rule.estimate(costs, each)) for each in hidden]
    return pairs


def errors(rule, pairs):
    """The median, the error that 19 in 20 stay under, and the worst."""
    sizes = sorted(abs(estimate / rule.speed(result) - 1) for result, estimate in pairs)
    return statistics.median(sizes), sizes[math.ceil(0.95 * len(sizes)) - 1], sizes[-1]


def range_of(pairs):
    """The least and the most real speed, as shares of the estimate."""
    shares = sorted(result.generation / estimate for result, estimate in pairs)
    outside = max(int(TAIL * (len(shares) + 1)) - 1, 0)
    return shares[outside], shares[-1 - outside]


def coverage(pairs):
    """How often a range holds, where it too is made without the device."""
    held = 0
    for result, estimate in pairs:
        least, most = range_of([pair for pair in pairs if pair[0].device != result.device])
        held += least <= result.generation / estimate <= most
    return held / len(pairs)


def report(name, rule, pairs, remark=""):
    median, most, worst = errors(rule, pairs)
    count = f"{len(pairs)} results, {len({result.device for result, _ in pairs})} devices"
    print(f"{name:<40}{count:<26}{median:6.1%}{most:10.1%}{worst:8.0%}  {remark}".rstrip())


def table_row(results, vendor, architecture=None):
    costs = GENERATION.costs(results, vendor, architecture)
    costs += PROMPT.costs(results, vendor, architecture) if vendor else [0, 0, 0]
    numbers = ", ".join(f"{cost:.4g}" for cost in costs)
    return f'    {{"{architecture or vendor or ""}", {numbers}}},\n'


def write_header(results, ranges):
    kinds = sorted({(each.vendor, each.architecture) for each in results})
    vendors = sorted({each.vendor for each in results})
    text = HEADER.read_text().partition("// Fitted")[0] + "// Fitted by tests/cli/speed_fit.py.\n\n"
    for level, (least, most) in ranges.items():
        low, high = math.floor(least * 100) / 100, math.ceil(most * 100) / 100
        text += f"inline constexpr SpeedRange range_for_new_{level}{{{low}, {high}}};\n"
    text += "\n/// By architecture, then by vendor, and last for any GPU.\n"
    text += "inline constexpr auto gpu_costs = std::to_array<GpuCosts>({\n"
    text += "".join(table_row(results, *kind) for kind in kinds)
    text += "".join(table_row(results, vendor) for vendor in [*vendors, None])
    HEADER.write_text(text + "});\n\n}  // namespace berth::models\n")


def main():
    def describe(hardware):
        listing = subprocess.check_output([sys.argv[1], "list", "--assume", hardware, "--json"])
        return json.loads(listing)["devices"][0]

    results = read_results(describe)
    pairs = {level: left_out(GENERATION, results, level) for level in LEVELS}
    print(f"{'':<66}median  19 in 20   worst")
    for level, each in pairs.items():
        report(f"generation, {level} left out", GENERATION, each, f"in range {coverage(each):.1%}")
    groups = {
        vendor: [pair for pair in pairs["device"] if pair[0].vendor == vendor]
        for vendor in sorted({each.vendor for each in results})
    }
    groups["with experts"] = [pair for pair in pairs["device"] if pair[0].work.expert_layers]
    groups["with a filled context"] = [pair for pair in pairs["device"] if pair[0].depth]
    for name, group in groups.items():
        report(f"device left out: {name}", GENERATION, group)
    for level in ("device", "architecture"):
        report(f"prompt, {level} left out", PROMPT, left_out(PROMPT, results, level))
    print("\nGeneration, with the device left out, where it is off by a quarter or more")
    for result, estimate in pairs["device"]:
        if abs(error := estimate / result.generation - 1) >= 0.25:
            print(f"  {result.hardware}, {result.model}, depth {result.depth}: {error:+.0%}")
    write_header(results, {level: range_of(each) for level, each in pairs.items()})


if __name__ == "__main__":
    main()
