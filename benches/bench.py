"""Times featio and its peers in turn, with a warm cache, and prints the tables of docs/speed.md."""

import argparse
import sys
import warnings
from pathlib import Path

import areas
import cases
import featio
from areas import table_head, table_row
from cases import Case, Row
from timing import ChildFailed, child, in_turn, median, medians, seconds

# Readers that take seconds, and so run once.
SLOW_READERS = ("np.loadtxt", "pandas")


def shown(duration: float) -> str:
    return f"{duration * 1e6:.0f} µs" if duration < 1e-3 else f"{duration * 1e3:,.0f} ms"


def against_peers(row: Row, case: Case, rounds: int) -> tuple[str, float]:
    """Prints a row of the first table, and returns the fastest peer and featio's ratio to it."""
    seconds(lambda: case.agree(case.ours()))
    times = medians({"featio": case.ours} | case.peers, rounds, case.calls)
    ours = times["featio"]
    peer = min(case.peers, key=times.__getitem__)
    ratio = times[peer] / ours
    speed = f"{case.size / ours / 1e6:,.0f}"
    verdict = f"{row.target}×{'' if ratio >= row.target else ', **missed**'}" if row.target else ""
    cells = [shown(ours), speed, peer, shown(times[peer]), f"{ratio:.1f}×", verdict]
    print(table_row(row.work, *cells), flush=True)
    return peer, ratio


def other_readers(case: Case) -> str:
    notes = []
    for name, work in case.others.items():
        duration = seconds(work) if name in SLOW_READERS else median(work, 5, case.calls)
        notes.append(f"{name}: {shown(duration)}")
    if case.floor:
        times = medians({"ours": case.ours, "bare": case.floor}, 21)
        ratio = times["ours"] / times["bare"]
        notes.append(f"{ratio:.2f}× bare reads ({shown(times['ours'])} to {shown(times['bare'])})")
    return "; ".join(notes)


def with_instructions(row: Row, instructions: str) -> str:
    with child(row.name, FEATIO_SIMD=instructions) as capped:
        return shown(in_turn([capped.seconds], 7)[0])


def added_memory(row: Row) -> str:
    with child(row.name) as fresh:
        result = f" for {fresh.result_bytes / 2**20:.0f}" if fresh.result_bytes else ""
        return f"{fresh.added_memory / 2**20:.0f} MiB{result}"


def details(row: Row, case: Case) -> str:
    """A row of the second table."""
    others = other_readers(case)
    if case.calls > 1:
        return table_row(row.work, "", "", "", "", others)
    one_thread = shown(median(lambda: case.ours(threads=1), 3))
    avx2 = with_instructions(row, "avx2") if case.vectorised else ""
    portable = with_instructions(row, "portable") if case.vectorised else ""
    return table_row(row.work, one_thread, avx2, portable, added_memory(row), others)


def against_release(row: Row, release: Path, rounds: int) -> str:
    """Both builds run in children, since one process can load only one of them."""
    with child(row.name) as ours:
        try:
            with child(row.name, PYTHONPATH=str(release)) as released:
                if not released.package.is_relative_to(release):
                    sys.exit(f"{release} holds no featio package")
                our_time, its_time = in_turn([ours.seconds, released.seconds], rounds)
        except ChildFailed:
            return table_row(row.work, "", "fails", "", "")
    memory = f"{ours.added_memory >> 20} MiB against {released.added_memory >> 20}"
    ratio = f"{its_time / our_time:.2f}×"
    return table_row(row.work, shown(our_time), shown(its_time), ratio, memory)


def chart(ratios: list[tuple[str, str, float]], path: str) -> None:
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(figsize=(9, 0.3 * len(ratios) + 0.8), layout="constrained")
    for row, (work, peer, ratio) in enumerate(sorted(ratios, key=lambda own: -own[2])):
        axes.barh(work.replace("`", ""), ratio - 1, left=1, color="C0" if ratio >= 1 else "C3")
        axes.text(max(ratio, 1) * 1.04, row, f"{ratio:.1f}× {peer}", va="center", size=9)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xscale="log", xlim=(0.4, 150), xlabel="times as fast as the peer, on two cores")
    axes.set_xticks([0.5, 1, 2, 5, 10, 20], ["0.5", "1", "2", "5", "10", "20"])
    axes.margins(y=0.01)
    axes.minorticks_off()
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=100)


def peer_tables(rows: list[Row], arguments: argparse.Namespace) -> None:
    second_table = []
    ratios = []
    print(table_head("Work", "featio", "MB/s", "Fastest peer", "Its time", "Ratio", "Target"))
    for row in rows:
        case = row.make()
        peer, ratio = against_peers(row, case, arguments.rounds)
        if row.charted:
            ratios.append((row.work, peer, ratio))
        if not arguments.quick:
            second_table.append(details(row, case))
    if second_table:
        head = table_head("Work", "One thread", "AVX2", "Portable", "Peak memory", "Others")
        print("", head, *second_table, sep="\n")
    if arguments.chart:
        chart(ratios, arguments.chart)


def release_table(rows: list[Row], release: Path, rounds: int) -> None:
    print(table_head("Work", "This build", "The release", "Times as fast", "Peak memory"))
    for row in rows:
        print(against_release(row, release, rounds), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=areas.HELP)
    parser.add_argument("--list", action="store_true", help="name the cases and stop")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--quick", action="store_true", help="only the first table")
    parser.add_argument("--chart", metavar="PICTURE", help="draw the headline rows")
    parser.add_argument(
        "--release",
        metavar="DIR",
        type=Path,
        help="time against the featio that `pip install --target DIR` put there, not against peers",
    )
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", featio.FeatioWarning)
    rows = areas.chosen(cases, arguments.names)
    if arguments.list:
        print(*(f"{row.name:<20} {row.work}" for row in rows), sep="\n")
    elif arguments.release:
        release_table(rows, arguments.release.resolve(), arguments.rounds)
    else:
        peer_tables(rows, arguments)


if __name__ == "__main__":
    main()
