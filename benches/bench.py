"""Times featio and its peers in turn, with a warm cache, and prints the tables of docs/speed.md."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import time
import warnings
from pathlib import Path

import featio
import inputs
from cases import CASES, VARIANTS, Work


def seconds(work: Work, calls: int = 1) -> float:
    shutil.rmtree(inputs.FOLDER / "out", ignore_errors=True)
    (inputs.FOLDER / "out").mkdir(parents=True)
    start = time.perf_counter()
    for _ in range(calls):
        result = work()  # noqa: F841 - freeing the last result is not part of the work
    return (time.perf_counter() - start) / calls


def medians(works: dict[str, Work], rounds: int, calls: int = 1) -> dict[str, float]:
    """Each takes its turn in every round, so that a busy moment hits all alike."""
    times = [[seconds(work, calls) for work in works.values()] for _ in range(rounds + 1)]
    return dict(zip(works, map(statistics.median, zip(*times[1:], strict=True)), strict=True))


def shown(duration: float) -> str:
    return f"{duration * 1e6:.0f} µs" if duration < 1e-3 else f"{duration * 1e3:,.0f} ms"


def peak_memory() -> int:
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) << 10


def alone(name: str) -> None:
    """Prints featio's time, its result's size and the memory that it added, in a fresh process."""
    case = next(make for own, _, _, make in CASES if own == name)()
    Path("/proc/self/clear_refs").write_text("5")
    before, sizes = peak_memory(), []

    def once() -> None:
        result = case.ours()
        parts = result if isinstance(result, tuple) else [result]
        sizes.append(sum(getattr(part, "nbytes", 0) for part in parts))

    seconds(once)
    added = peak_memory() - before
    print(medians({"": case.ours}, 7)[""], sizes[0], added)


def in_child(name: str, instructions: str = "") -> list[float]:
    environment = os.environ | ({"FEATIO_SIMD": instructions} if instructions else {})
    command = [sys.executable, __file__, "--alone", name]
    return [float(word) for word in subprocess.check_output(command, env=environment).split()]


def row(*cells: object) -> str:
    return "| " + " | ".join(map(str, cells)) + " |"


def chart(ratios: list[tuple[str, str, float]], path: str) -> None:
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(figsize=(9, 0.36 * len(ratios) + 0.8), layout="constrained")
    bars = axes.barh([work.replace("`", "") for work, _, _ in ratios], [r for *_, r in ratios])
    axes.bar_label(bars, [f"{ratio:.1f}× {peer}" for _, peer, ratio in ratios], padding=4, size=9)
    axes.set(xscale="log", xlim=(1, 400), xlabel="times as fast as the peer, on two cores")
    axes.set_xticks([1, 2, 5, 10, 20, 50], ["1", "2", "5", "10", "20", "50"])
    axes.minorticks_off()
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="the cases to run; default: all")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--quick", action="store_true", help="only the first table")
    parser.add_argument("--chart", metavar="PICTURE", help="draw the first table")
    parser.add_argument("--alone", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", featio.FeatioWarning)
    if arguments.alone:
        return alone(arguments.alone)

    details, ratios = [], []
    print(row("Work", "featio", "MB/s", "Fastest peer", "Its time", "Ratio", "Target"))
    print(row(*["---"] * 7))
    for name, work, target, make in CASES:
        if arguments.names and name not in arguments.names:
            continue
        case = make()
        seconds(lambda case=case: case.agree(case.ours()))
        times = medians({"featio": case.ours} | case.peers, arguments.rounds, case.calls)
        ours, peer = times["featio"], min(case.peers, key=times.__getitem__)
        ratio, speed = times[peer] / ours, f"{case.size / ours / 1e6:,.0f}"
        verdict = f"{target}×{'' if ratio >= target else ', **missed**'}" if target else ""
        print(
            row(work, shown(ours), speed, peer, shown(times[peer]), f"{ratio:.1f}×", verdict),
            flush=True,
        )
        if case.calls == 1 and name not in VARIANTS:
            ratios.append((work, peer, ratio))
        if arguments.quick:
            continue
        slow = "pandas" in case.others
        others = {
            other: seconds(run) if slow else medians({"": run}, 5, case.calls)[""]
            for other, run in case.others.items()
        }
        notes = [f"{other}: {shown(duration)}" for other, duration in others.items()]
        if case.floor:
            beside, bare = medians({"": case.ours, "bare": case.floor}, 21).values()
            notes.append(f"{beside / bare:.2f}× bare reads ({shown(beside)} to {shown(bare)})")
        cells = ["", "", "", ""]
        if case.calls == 1:
            cells[0] = shown(medians({"": lambda case=case: case.ours(threads=1)}, 3)[""])
            if slow or name.startswith("write"):
                cells[1:3] = [shown(in_child(name, level)[0]) for level in ("avx2", "portable")]
            _, result, added = in_child(name)
            cells[3] = f"{added / 2**20:.0f} MiB" + (f" for {result / 2**20:.0f}" if result else "")
        details.append(row(work, *cells, "; ".join(notes)))

    if details:
        print("\n" + row("Work", "One thread", "AVX2", "Portable", "Peak memory", "Others"))
        print(row(*["---"] * 6), *details, sep="\n")
    if arguments.chart:
        chart(ratios, arguments.chart)


if __name__ == "__main__":
    main()
