"""The time, memory and size of a report, as the recording grows."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

POISE = Path(sys.executable).with_name("poise")

for seconds in map(int, sys.argv[1:] or (10, 120)):
    with tempfile.TemporaryDirectory() as folder:
        bag, page = Path(folder, "bag"), Path(folder, "report.html")
        run = [POISE, "run", "arm_reach", "--set", f"duration={seconds}", "--record", bag]
        subprocess.run(run, check=True, capture_output=True)
        report = subprocess.Popen([POISE, "report", bag, "--out", page], stdout=subprocess.DEVNULL)
        _, _, usage = os.wait4(report.pid, 0)
        size = sum(file.stat().st_size for file in bag.iterdir())
        print(
            f"{seconds} s, {size / 1e6:.0f} MB: {usage.ru_utime + usage.ru_stime:.1f} s of CPU, "
            f"{usage.ru_maxrss / 1e3:.0f} MB of memory, page {page.stat().st_size / 1e6:.1f} MB"
        )
