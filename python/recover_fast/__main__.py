"""The entry point of the `recover-fast` command and of `python -m recover_fast`."""

import gc


def run() -> None:
    # Collections would take a tenth of start-up, and walk every summary of a scan again.
    gc.set_threshold(200_000)
    try:
        from recover_fast.cli import main

        main(prog_name="recover-fast")
    except KeyboardInterrupt:  # Before the command line was loaded, or a second one.
        raise SystemExit(130) from None
    finally:
        gc.freeze()  # Spares those at exit too.


if __name__ == "__main__":
    run()
