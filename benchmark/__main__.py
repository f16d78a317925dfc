"""The `bench` process."""

import atexit
import gc

from benchmark import cli


def main() -> None:
    # Collecting among torch's objects, as they are made and at exit, takes a third of a command.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    atexit.register(gc.collect)
    cli.main(prog_name="bench")


if __name__ == "__main__":
    main()
