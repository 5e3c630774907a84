from recover_fast.cli import run

run()
