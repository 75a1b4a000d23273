"""A paired DeLong test on 1M rows, beside pROC: python benchmarks/delong.py (needs Debian's r-cran-proc)"""

import subprocess
import tempfile
from pathlib import Path

from data import rivals
from measure import best_time, machine, print_table

import rocframe as rf

R = """
suppressMessages(library(pROC))
d <- read.csv(commandArgs(TRUE)[1], colClasses = "numeric")
curve <- function(score) roc(d$y, score, levels = c(0, 1), direction = "<")
paired <- function() roc.test(curve(d$s), curve(d$t), method = "delong", paired = TRUE)
times <- replicate(3, system.time(test <<- paired())[["elapsed"]])
cat(min(times), format(test$statistic, digits = 15))
"""

if __name__ == "__main__":
    df = rivals(1_000_000).cast({"y": int})
    ours, table = best_time(lambda: rf.compare(df, "y", ["s", "t"]))
    with tempfile.TemporaryDirectory() as folder:
        df.write_csv(path := Path(folder) / "scores.csv")
        theirs, statistic = map(
            float, subprocess.check_output(["Rscript", "-e", R.replace("\n", ";").strip(";"), path]).split()
        )
    if abs(statistic - table["statistic"].item()) > 1e-6:
        raise SystemExit(f"pROC gives {statistic}, rocframe {table['statistic'].item()}")
    print(machine(), "\n")
    print_table(
        ["Job", "rocframe", "pROC", "Times faster"],
        [["Paired DeLong, 1M rows", f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}"]],
    )
