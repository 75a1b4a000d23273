"""The start of the `rocframe` command. It stands outside the package, to run before Polars is imported."""

import os
import signal
import sys


def main() -> None:
    # There is nothing to clean up yet, so Ctrl-C need not print a traceback.
    previous = signal.signal(signal.SIGINT, lambda *_: os._exit(130))
    try:
        from rocframe._cli import main as run
    except Exception as error:
        # Python's own exit 1 would pass for a failed requirement.
        print(f"rocframe cannot start: {error!r}", file=sys.stderr)
        sys.exit(2)

    signal.signal(signal.SIGINT, previous)
    run()
