"""The start of the `rocframe` command. It stands outside the package, to run before Polars is imported."""

import os
import signal


def main() -> None:
    # There is nothing to clean up yet, so Ctrl-C need not print a traceback.
    previous = signal.signal(signal.SIGINT, lambda *_: os._exit(130))
    from rocframe._cli import main as run

    signal.signal(signal.SIGINT, previous)
    run()
