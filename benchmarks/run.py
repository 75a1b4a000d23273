"""Every job for rocframe and for each peer, in turn: python benchmarks/run.py [JOB...] [--scale 0.1]

Each contender runs in a fresh process, so that its peak memory is its own. Answers must agree.
"""

import argparse
import json
import subprocess
import sys

import polars as pl
import psutil
from jobs import JOBS
from measure import best_time, machine, peak_memory, print_table

OURS = ["rocframe", "rocframe lazy"]
SORT = "bare sort"
TINY = 0.01
"""Up to this scale a run only shows that the benchmark works, and one process does it all."""


def ways(job, contender):
    if contender == SORT:
        return [lambda df: lambda: df.select(pl.col(pl.Float32, pl.Float64).exclude("w").sort()).height]
    if contender in OURS:
        return [lambda df: lambda: job.ours(df) if contender == OURS[0] else job.ours(df.lazy()).collect()]
    peer = job.peers[contender]
    return peer if isinstance(peer, list) else [peer]


def measure(name, contender, way, scale):
    job = JOBS[name]
    prepare = ways(job, contender)[way]
    # A small run first, so that loading a library's code counts as neither time nor memory.
    prepare(job.data(scale / 20))()
    call = prepare(job.data(scale))
    before = psutil.Process().memory_info().rss
    (peak, (first, result)) = peak_memory(lambda: best_time(call, 1))
    seconds = min(first, best_time(call, 4)[0]) if first < 3 else first
    if isinstance(result, pl.DataFrame) and "value" in result.columns and name == "curve":
        result = result.pivot("metric", index="threshold", values="value").sort("threshold")
    answer = result if isinstance(result, int | float) else job.answer(result)
    return {"seconds": seconds, "memory": max(0, peak - before), "answer": float(answer)}


def in_fresh_process(name, contender, scale):
    results = []
    for way in range(len(ways(JOBS[name], contender))):
        if scale <= TINY:
            results.append(measure(name, contender, way, scale))
            continue
        command = [sys.executable, __file__, name, "--scale", str(scale), "--only", contender, str(way)]
        results.append(json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout))
    return min(results, key=lambda result: result["seconds"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=", ".join(JOBS))
    parser.add_argument("--scale", type=float, default=1.0, help="a factor for the number of rows")
    parser.add_argument("--only", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.only:
        print(json.dumps(measure(args.jobs[0], args.only[0], int(args.only[1]), args.scale)))
        return

    print(machine(), "\n")
    summary = []
    for name in args.jobs or JOBS:
        job = JOBS[name]
        results = {who: in_fresh_process(name, who, args.scale) for who in [*OURS, *job.peers, SORT]}
        eager, lazy = (results[who] for who in OURS)
        for who in [OURS[1], *job.peers]:
            if not abs(results[who]["answer"] - eager["answer"]) <= job.tolerance / min(args.scale, 1) ** 0.5:
                sys.exit(f"{job.title}: {who} gives {results[who]['answer']}, rocframe {eager['answer']}")
        rows = [
            [who, f"{r['seconds']:.2f}", f"{r['memory'] / 1e6:.0f}", f"{r['seconds'] / eager['seconds']:.1f}"]
            for who, r in results.items()
        ]
        print_table([job.title, "Seconds", "Peak extra MB", "Times rocframe"], rows)
        fastest = min(job.peers, key=lambda who: results[who]["seconds"])
        peer = results[fastest]["seconds"]
        summary.append(
            [
                job.title,
                f"{eager['seconds']:.2f} / {lazy['seconds']:.2f}",
                f"{peer:.2f} {fastest}",
                f"{peer / eager['seconds']:.1f} / {peer / lazy['seconds']:.1f}",
                f"{results['scikit-learn']['seconds'] / eager['seconds']:.0f}" if "scikit-learn" in results else "",
                f"{eager['seconds'] / results[SORT]['seconds']:.1f}" if name != "bootstrap" else "",
                f"{eager['memory'] / 1e6:.0f} / {lazy['memory'] / 1e6:.0f}",
            ]
        )
    header = [
        "Job",
        "Seconds, eager / lazy",
        "Fastest peer",
        "Times faster",
        "Times scikit-learn",
        "Time over bare sort",
        "Peak extra MB",
    ]
    print_table(header, summary)


if __name__ == "__main__":
    main()
