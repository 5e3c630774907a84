"""Finding programs to run."""

import os
import shutil


def trusted_path() -> str:
    """A relative entry of PATH could name a program that lies in the project, so none counts."""
    return os.pathsep.join(filter(os.path.isabs, os.get_exec_path()))


def find_program(name: str) -> str | None:
    return shutil.which(name, path=trusted_path())
