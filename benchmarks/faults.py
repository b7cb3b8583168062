"""The fault table: what each driver's emulated motors do after each fault, in real time.

python benchmarks/faults.py [--trials 200] [--seed 0] [--only WORD ...]

`poise up --hardware` lifts two loads, with default timeouts. After the fault either they go on
rising, or the safe action starts within 100 ms and lasts, also once the fault is lifted. No motor
may be on before arming, pass its limit or be left driving, and no process may be left. Exits with
1 on any miss. Run it on a quiet machine. It uses ten ROS domains from --domain on, on loopback.
"""

import argparse
import importlib
import itertools
import multiprocessing
import os
import sys
import time

import numpy as np
from faults_kinds import KINDS, applies
from faults_trial import Trial, run, unprotected
from hardware_rig import DRIVERS

from poise.ros.environment import prepare
from poise.ros.interfaces import load_interfaces

ACTIONS = ("zero", "damp", "hold")
_DOMAINS = 10

_context = multiprocessing.get_context("fork")
# One trial runs at a time, but the next may start while the last one's processes end.
_stage = _context.Semaphore()


def draw(count, seed, only):
    """Return trials that go round the cells, with another safe action in each round."""
    rng = np.random.default_rng(seed)
    cells = [cell for cell in itertools.product(DRIVERS, KINDS) if applies(*cell)]
    firsts = rng.integers(len(ACTIONS), size=len(cells))
    rounds = [
        (*cells[i], ACTIONS[(firsts[i] + k) % len(ACTIONS)])
        for k in range(len(ACTIONS))
        for i in rng.permutation(len(cells))
    ]
    wanted = [case for case in rounds if all(word in " ".join(case) for word in only)]
    cases = itertools.islice(itertools.cycle(wanted), count or len(wanted))
    return [Trial(*case, int(rng.integers(2**31))) for case in cases]


def work(job):
    trial, domain, slack = job
    os.environ["ROS_DOMAIN_ID"] = str(domain)
    _stage.acquire()
    held = [_stage]
    try:
        return trial, run(trial, slack, lambda: held.pop().release())
    finally:
        for stage in held:
            stage.release()


def cell(driver, fault, outcomes):
    delays = [outcome.delay for outcome in outcomes if outcome.delay is not None]
    words = ["goes on"] * (len(delays) < len(outcomes))
    if delays:
        mended = "unprotected; after the mend, " * unprotected(driver, fault)
        words.append(f"{mended}{1000 * max(delays):.0f} ms")
    return ", or ".join(words) + " **missed**" * any(outcome.misses for outcome in outcomes)


def print_table(results):
    print(f"\n| Fault | {' | '.join(DRIVERS)} |\n|---{'|---' * len(DRIVERS)}|")
    for fault in KINDS:
        cells = [
            cell(driver, fault, [o for trial, o in results if trial[:2] == (driver, fault)])
            for driver in DRIVERS
        ]
        if any(cells):
            print(f"| {fault} | {' | '.join(cells)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=200, help="0 for each case once")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--skip", type=int, default=0, help="leave out this many first trials")
    parser.add_argument(
        "--only", nargs="+", default=[], metavar="WORD", help="such as: odrive SIGSTOP hold"
    )
    parser.add_argument("--slack", type=float, default=1.0, help="a factor on every timeout")
    parser.add_argument("--domain", type=int, default=70, help="the first ROS_DOMAIN_ID")
    parser.add_argument("--verbose", action="store_true", help="show Poise's output for a miss")
    options = parser.parse_args()
    trials = draw(options.trials, options.seed, options.only)[options.skip :]
    if not trials:
        parser.error(f"no trial is left. The faults are: {', '.join(KINDS)}")
    jobs = [(t, options.domain + i % _DOMAINS, options.slack) for i, t in enumerate(trials)]
    prepare()
    load_interfaces()
    # Once, and not in each trial's process.
    importlib.import_module("poise.ros.control.emulator")
    began, results = time.monotonic(), []
    with _context.Pool(2, maxtasksperchild=1) as pool:
        for trial, outcome in pool.imap(work, jobs):
            results.append((trial, outcome))
            result = "; ".join([cell(*trial[:2], [outcome]), *outcome.misses])
            number = options.skip + len(results)
            print(f"{number:3} {', '.join(trial[:3])}: {result}", file=sys.stderr, flush=True)
            if outcome.misses and options.verbose:
                print(outcome.output, file=sys.stderr)
    print_table(results)
    misses = sum(bool(outcome.misses) for _, outcome in results)
    print(f"\n{misses} of {len(results)} trials missed, in {time.monotonic() - began:.0f} s")
    return bool(misses)


if __name__ == "__main__":
    sys.exit(main())
