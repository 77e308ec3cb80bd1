"""Run a command with the sanitizers on: ``python -m tests.emulator pytest tests/kernels``."""

import os
import sys

from .sanitizers import sanitizer_environment

command = sys.argv[1:]
if not command:
    sys.exit("usage: python -m tests.emulator COMMAND [ARGUMENT ...]")

environment = sanitizer_environment()
# Finds this interpreter's pytest even if its virtual environment is not active.
environment["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()])
os.execvpe(command[0], command, environment)
