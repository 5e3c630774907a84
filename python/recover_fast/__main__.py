"""The entry point of the `recover-fast` command and of `python -m recover_fast`."""

import atexit
import gc
import os
import sys


def run() -> None:
    # Collections would take a tenth of start-up, and walk every summary of a scan again.
    gc.set_threshold(200_000)
    succeeded = False

    @atexit.register  # First in, so it runs after every other handler.
    def skip_freeing_memory() -> None:
        if succeeded:
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(0)

    try:
        from recover_fast.cli import main

        main(prog_name="recover-fast")
    except SystemExit as leaving:
        succeeded = not leaving.code
        raise
    except KeyboardInterrupt:  # Before the command line was loaded, or a second one.
        raise SystemExit(130) from None
    finally:
        gc.freeze()  # Spares the collections at exit too.


if __name__ == "__main__":
    run()
