"""Poise's speed beside its peers: in turns, on one thread each, and once their answers agree.

python benchmarks/bench.py [--only NAME...] [--quick]

Run it on a quiet machine: other processes empty the caches, which costs short calls the most.
It rewrites the rows that it has run in docs/performance.md, and the plot. A quick run only prints.
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import importlib
import json
from pathlib import Path

from timing import Row

DOCS = Path(__file__).parents[1] / "docs"
BEGIN, END = "<!-- make bench writes this table. -->\n", "<!-- It ends here. -->\n"
# Each name is a function in its module. It takes `quick`, and yields rows.
MODULES = {
    "solver": ("iteration", "optimum", "acados", "robots", "horizon"),
    "parts": ("controller", "kalman", "policy", "gps", "evaluation"),
    "startup": ("startup",),
}
NAMES = {name: module for module, names in MODULES.items() for name in names}


def line(name, row):
    target = f"{'≤' if row.at_most else '≥'} {row.target:g}{row.unit}"
    result = "Not measured"
    if row.figure is not None:
        result = f"{row.figure:.3g}{row.unit}"
        result = f"**{result}**" if row.margin >= 1 else f"{result}, missed"
    return f"| `{name}` | {row.what} | {row.ours} | {row.peer} | {result} | {target} |\n"


def write(results):
    """Merge `results` with those of earlier runs."""
    stored, page = DOCS / "speed.json", DOCS / "performance.md"
    fields = json.loads(stored.read_text("utf-8")) if stored.exists() else {}
    fields |= {name: [row._asdict() for row in rows] for name, rows in results.items()}
    stored.write_text(json.dumps(fields, indent=1, ensure_ascii=False) + "\n", "utf-8")
    rows = [(name, Row(**row)) for name in NAMES for row in fields.get(name, ())]
    head = "| Name | What | Poise | Beside | Result | Target |\n|---|---|---|---|---|---|\n"
    before, _, rest = page.read_text("utf-8").partition(BEGIN)
    table = head + "".join(line(*row) for row in rows)
    page.write_text(f"{before}{BEGIN}\n{table}\n{rest[rest.index(END) :]}", "utf-8")
    plot([row for _, row in rows if row.figure and not row.at_most])


def plot(rows):
    from matplotlib.figure import Figure

    figure = Figure((9, 0.8 + 0.3 * len(rows)), layout="constrained")
    axes, places = figure.subplots(), range(len(rows))
    labels = [row.what.replace("`", "").partition(": whole")[0] for row in rows]
    colours = ["tab:blue" if row.margin >= 1 else "tab:orange" for row in rows]
    bars = axes.barh(places, [row.figure for row in rows], color=colours, tick_label=labels)
    axes.bar_label(bars, [f"{row.figure:.3g}×" for row in rows], padding=14)
    axes.plot([row.target for row in rows], places, "k|", markersize=14, label="Target")
    axes.set(xlabel="Times as fast as the peer", ylim=(len(rows) - 0.4, -0.6), xmargin=0.2)
    axes.legend(loc="lower right")
    figure.savefig(DOCS / "speed.png", dpi=90)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument(
        "--only", nargs="+", choices=NAMES, default=NAMES, metavar="NAME", help=", ".join(NAMES)
    )
    parser.add_argument("--quick", action="store_true", help="fewer rounds and goals")
    arguments, results = parser.parse_args(), {}
    for name in arguments.only:
        for row in getattr(importlib.import_module(NAMES[name]), name)(arguments.quick):
            results.setdefault(name, []).append(row)
            print(line(name, row), end="", flush=True)
    if not arguments.quick:
        write(results)


if __name__ == "__main__":
    main()
