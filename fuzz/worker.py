"""One Python target under atheris: worker TARGET FINDINGS [libFuzzer's arguments]."""

import importlib
import pkgutil
import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["recover_fast"]):
    import recover_fast

    # The product imports late, which would be too late to be instrumented.
    for module in pkgutil.walk_packages(recover_fast.__path__, "recover_fast."):
        if not module.name.startswith(("recover_fast.cli.", "recover_fast.__main__")):
            importlib.import_module(module.name)

from fuzz.harness import INPUT_BYTES, Harness

program, target, findings, *arguments = sys.argv
with Harness(target, Path(findings)) as harness:
    corpus = Path(findings).with_name("corpus")
    for number, seed in enumerate(harness.seeds()):
        (corpus / f"seed-{number}").write_bytes(seed)
    atheris.Setup([program, *arguments, f"-max_len={INPUT_BYTES}"], harness.attempt)
    atheris.Fuzz()
