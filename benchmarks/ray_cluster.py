"""Checks that --backend ray gives one job's result, on a cluster that it starts on loopback.

python benchmarks/ray_cluster.py
"""

import os

# The first keeps every server of Ray's on loopback, on Linux too.
os.environ |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import ray
from ray._private.node import Node

from poise.core.paths import share_dir

LEARN = ["learn", "cartpole_balance", "--method", "local-lqr", "--budget", "12"]
OVERRIDES = ["--set", "learning.duration=1", "--set", "robot.urdf=mine.urdf"]


def learn(folder, out, *options, **environment):
    command = [Path(sys.executable).with_name("poise"), *LEARN, *OVERRIDES, "--out", out, *options]
    began = time.monotonic()
    done = subprocess.run(
        command, cwd=folder, env=os.environ | environment, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(done.stderr)
    print(f"{' '.join(options) or 'one job'}: {time.monotonic() - began:.1f} s", flush=True)


def main():
    # Even without a dashboard or usage statistics, that server asks which cloud it is in.
    with mock.patch.object(Node, "start_api_server"):
        cluster = ray.init("local", num_cpus=2, include_dashboard=False, object_store_memory=2**27)
    with cluster, tempfile.TemporaryDirectory() as name:
        folder, address = Path(name), cluster.address_info["address"]
        assert address.startswith("127.0.0.1:")
        (folder / "mine.urdf").write_text((share_dir() / "urdf/cartpole.urdf").read_text())
        learn(folder, "alone")
        learn(folder, "trials", "--backend", "ray", RAY_ADDRESS=address)
        learn(folder, "seeds", "--backend", "ray", "--seeds", "2", RAY_ADDRESS=address)
        places = "alone", "trials", "seeds/seed-0"
        same = len({(folder / place / "model.safetensors").read_bytes() for place in places}) == 1
    print("The results are the same, bit for bit." if same else "The results differ.")
    sys.exit(not same)


if __name__ == "__main__":
    main()
