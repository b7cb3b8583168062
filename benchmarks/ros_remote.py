"""The arm with its planner on another host: a clock 5 s off, 5 ± 2 ms each way, and 2% loss.

sudo .venv/bin/python benchmarks/ros_remote.py [--runs 10]

The hosts are two network namespaces, joined to each other and to nothing else. It needs root and
Debian's iproute2, iputils-ping, libfaketime, vde-switch and vde-wirefilter.
"""

import argparse
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ros_running import Loop, add_overrides

ROBOT, PLANNER = (f"poise_{host}_{os.getpid()}" for host in ("robot", "planner"))
ADDRESSES = {ROBOT: "192.0.2.1", PLANNER: "192.0.2.2"}
TAPS = {ROBOT: "robot", PLANNER: "planner"}
DELAY_MS, JITTER_MS, LOSS_PERCENT = 5, 2, 2


def on(host):
    """Return the prefix that runs a command on `host`, where discovery spans the link."""
    return ["ip", "netns", "exec", host, "env", "ROS_AUTOMATIC_DISCOVERY_RANGE=SUBNET"]


def output(*command):
    return subprocess.check_output(command, text=True)


def skewed(seconds):
    """Return the variables that shift a program's wall clock and leave its monotonic one."""
    libraries = sorted(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))
    if not libraries:
        sys.exit("libfaketime is missing. Run: sudo apt install libfaketime")
    return [f"LD_PRELOAD={libraries[0]}", f"FAKETIME={seconds:+d}", "DONT_FAKE_MONOTONIC=1"]


@contextmanager
def hosts():
    """Make both hosts, with a tap device each and wirefilter between the two."""
    with ExitStack() as stack:

        def start(*command):
            # Both programs end when their input does.
            process = subprocess.Popen(
                [*on(ROBOT), *command], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL
            )
            stack.enter_context(process)
            stack.callback(process.terminate)
            return process

        def await_tap(process, tap):
            while tap not in output("ip", "-n", ROBOT, "-brief", "link").split():
                if process.poll() is not None:
                    sys.exit(f"{process.args[len(on(ROBOT))]} failed. See the message above.")
                time.sleep(0.05)
            time.sleep(0.2)

        for host in ADDRESSES:
            output("ip", "netns", "add", host)
            stack.callback(output, "ip", "netns", "delete", host)
        hub = Path(stack.enter_context(tempfile.TemporaryDirectory()), "hub")
        await_tap(start("vde_switch", "--hub", "--tap", TAPS[ROBOT], "--sock", hub), TAPS[ROBOT])
        faults = ["-d", f"{DELAY_MS}+{JITTER_MS}", "-l", str(LOSS_PERCENT)]
        await_tap(start("wirefilter", "-v", f"{hub}:tap://{TAPS[PLANNER]}", *faults), TAPS[PLANNER])
        output("ip", "-n", ROBOT, "link", "set", TAPS[PLANNER], "netns", PLANNER)
        for host, tap in TAPS.items():
            output("ip", "-n", host, "address", "add", f"{ADDRESSES[host]}/24", "dev", tap)
            for device in ("lo", tap):
                output("ip", "-n", host, "link", "set", device, "up")
            output("ip", "-n", host, "route", "add", "224.0.0.0/4", "dev", tap)
        yield


def describe_link(skew):
    ping = output(*on(ROBOT), "ping", "-q", "-c", "200", "-i", "0.02", ADDRESSES[PLANNER])
    print("There and back:", "; ".join(ping.strip().splitlines()[-2:]))
    theirs = output(
        *on(PLANNER), *skewed(skew), sys.executable, "-c", "import time; print(time.time())"
    )
    print(f"The planner's clock is {float(theirs) - time.time():+.1f} s off.", flush=True)


def episode(seed, skew, overrides):
    task = ("arm_reach", f"--seed={seed}")
    overrides = ["goal.spread=0.1", *overrides]
    here = "--parts=plant,estimator,tracker,commander"
    with Loop(
        *task, "--parts=planner", overrides=overrides, prefix=[*on(PLANNER), *skewed(skew)]
    ) as planner:
        planner.pids()
        with Loop(*task, here, "--episode", overrides=overrides, prefix=on(ROBOT)) as robot:
            report = robot.report()
    outcome = report["reason"] or f"{1000 * report['distance']:.2f} mm"
    print(f"  seed {seed}, {skew:+d} s: {outcome}", flush=True)
    return report


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10, help="each to a goal of its own")
    parser.add_argument("--skew", type=int, default=5, help="seconds, ahead and behind by turns")
    add_overrides(parser)
    options = parser.parse_args()
    if os.geteuid():
        sys.exit("Network namespaces need root. Run this with sudo.")
    # So that the namespaces are removed after SIGTERM too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with hosts():
        describe_link(options.skew)
        reports = [
            episode(seed, options.skew * (-1) ** seed, options.set) for seed in range(options.runs)
        ]
    # After a trip the distance is from where the arm stopped, so only successes have one.
    distances = [1000 * report["distance"] for report in reports if report["success"]]
    print(f"{len(distances)} of {len(reports)} succeeded.")
    if distances:
        print(f"Distance: median {statistics.median(distances):.2f}, worst {max(distances):.2f} mm")
    sys.exit(len(distances) < len(reports))
