"""The AUC of 300M rows of Parquet, by the command line: python benchmarks/scale.py [MILLIONS]

It needs about 6 GB of free disk. Memory is the peak resident size of the command and its workers together.
"""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import polars as pl
import psutil
from data import binary
from measure import machine, print_table

PART = 10_000_000


def run(folder, pattern, *flags):
    spec = folder / "spec.yaml"
    spec.write_text(
        f"version: 1\ninputs: {pattern}\ntruth: y\nscore: s\nmetrics: auc\noutputs: [{{show: metrics, path: m.csv}}]"
    )
    start, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, "-m", "rocframe", "apply", spec, "--quiet", *flags])
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(p.memory_info().rss for p in [process, *process.children(recursive=True)]))
        time.sleep(0.05)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return time.perf_counter() - start, peak, *pl.read_csv(folder / "m.csv").select("n", "value").row(0)


if __name__ == "__main__":
    parts = int(sys.argv[1] if sys.argv[1:] else 300) * 10**6 // PART
    print(machine(), "\n")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for i in range(parts):
            binary(PART, seed=i).write_parquet(folder / f"part{i}.parquet")
        results = {"in memory, one file": min(run(folder, "part0.parquet") for _ in range(3))}
        for flags in ("--memory 2GB", "--workers 1 --memory 8GB", "--workers 2 --memory 8GB", ""):
            results[f"`{flags}`" if flags else "in memory"] = run(folder, "part*.parquet", *flags.split())
    rows = [
        [name, f"{n / 1e6:.0f}M", f"{t:.1f}", f"{t / n * 1e9:.0f}", f"{peak / 1e9:.2f}", f"{auc:.15f}"]
        for name, (t, peak, n, auc) in results.items()
    ]
    print_table(["Run", "Rows", "Seconds", "ns per row", "Peak GB", "AUC"], rows)
    areas = [result[-1] for result in list(results.values())[1:]]
    if max(areas) - min(areas) > 1e-12:
        raise SystemExit("the runs disagree")
