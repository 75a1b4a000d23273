"""Timing and peak memory."""

import platform
import threading
import time
from pathlib import Path

import polars as pl
import psutil


def best_time(call, repeats=5, patience=3.0):
    """The least of several runs, fewer if they are slow, and the last result."""
    times = []
    while len(times) < repeats and (not times or sum(times) < patience):
        result = None
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), result


def ratio(title, call, base, repeats=11):
    """The two take turns, and the median pair counts, so that a slow spell of the machine falls on both."""
    pairs = [(best_time(call, 1)[0], best_time(base, 1)[0]) for _ in range(repeats)]
    ours, other = sorted(pairs, key=lambda pair: pair[0] / pair[1])[repeats // 2]
    return [title, f"{ours:.3g}", f"{other:.3g}", f"{ours / other:.2f}"]


def peak_memory(call, process=None):
    """The most resident bytes seen during the call, in this process or the one given, and the call's result."""
    process, done, peak = process or psutil.Process(), threading.Event(), [0]

    def watch():
        while not done.wait(0.003):
            try:
                peak[0] = max(peak[0], process.memory_info().rss)
            except psutil.Error:
                return

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        result = call()
    finally:
        done.set()
        watcher.join()
    return peak[0], result


def machine():
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    cpu = next((line.split(":")[1].strip() for line in lines if line.startswith("model name")), platform.processor())
    memory = psutil.virtual_memory().total / 2**30
    return (
        f"{cpu}, {pl.thread_pool_size()} cores, {memory:.0f} GiB; Python "
        f"{platform.python_version()}, Polars {pl.__version__}"
    )


def print_table(header, rows):
    for row in [header, ["---"] * len(header), *rows]:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()
