"""`python -m berth` runs the command, even if pip's `bin` directory is not on the PATH."""

import os
import signal
import sys

from . import _native

if __name__ == "__main__":
    # Python ignores these signals, and the command and its jobs would inherit that.
    for ignored in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(ignored, signal.SIG_DFL)
    # An editable install leaves this file in the checkout, away from the compiled files.
    program = os.path.join(os.path.dirname(_native.__file__), "berth")
    # Pass on the original environment: Python adds LC_CTYPE if no locale is set.
    with open("/proc/self/environ", "rb") as file:
        entries = (entry.partition(b"=") for entry in file.read().split(b"\0"))
    variables = {name: value for name, _, value in entries if name}
    os.execve(program, [program, *sys.argv[1:]], variables)
