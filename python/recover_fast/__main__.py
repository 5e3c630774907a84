"""The entry point of the `recover-fast` command and of `python -m recover_fast`."""

import gc


def run() -> None:
    # Collections would take a tenth of start-up, and walk every summary of a scan again.
    gc.set_threshold(200_000)
    from recover_fast.cli import main

    try:
        main(prog_name="recover-fast")
    finally:
        gc.freeze()  # Spares those at exit too.


if __name__ == "__main__":
    run()
