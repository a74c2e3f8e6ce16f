"""Time every feature on one core, beside its fastest peer, and print a Markdown table.

python -m benchmarks [GROUP ...] [--only TEXT]
"""

import argparse
import importlib
import os
import warnings

GROUPS = ("samplers", "exact", "features", "learning", "readers", "queue", "devices", "diagnosis", "commands")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS))
    parser.add_argument("--only", default="", help="run the cases whose name holds this text")
    options = parser.parse_args()
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"no such group: {', '.join(unknown)}")
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    os.environ |= dict.fromkeys(("NUMBA_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"), "1")
    warnings.simplefilter("ignore")

    from benchmarks.timing import best_time, peak_bytes
    from gbs_runner.text import duration_text, size_text

    print("| Work | Time | Shots a second | Memory | Peer | Its time | Ratio |\n|---|--:|--:|--:|---|--:|--:|")
    for group in options.groups or GROUPS:
        print(f"| **{group.capitalize()}** | | | | | | |")
        for case in importlib.import_module(f"benchmarks.cases.{group}").cases():
            if options.only not in case.name:
                continue
            case.prepare()
            seconds, result = best_time(case.ours)
            rate = f"{float(f'{case.shots / seconds:.3g}'):,.0f}" if case.shots else ""
            cells = [case.name, duration_text(seconds), rate, size_text(peak_bytes(case.ours, result)), "", "", ""]
            if case.peer:
                theirs = best_time(case.peer)[0] / case.peer_share
                cells[4:] = case.peer_name, duration_text(theirs), f"{float(f'{theirs / seconds:.3g}'):,.10g}x"
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
