"""Run a command, and end with one line and a status whatever goes wrong."""

import atexit
import gc
import signal
import sys
import warnings
from typing import NoReturn

import typer

from fastmlp.cli.commands import app
from fastmlp.cli.options import with_home_expanded
from fastmlp.cli.output import ReaderLeftError, cause_of, guarded_streams, say

INTERRUPTED = 130


def main() -> NoReturn:
    gc.set_threshold(200_000)  # importing scikit-learn makes many objects, and no garbage
    atexit.register(gc.freeze)
    warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}")
    for stop in (getattr(signal, name, signal.SIGTERM) for name in ("SIGTERM", "SIGHUP")):  # Windows has no SIGHUP
        if signal.getsignal(stop) == signal.SIG_DFL:
            signal.signal(stop, signal.default_int_handler)  # as Ctrl-C, so that work is kept and temporary files go
    with guarded_streams():
        status = _run()
    sys.exit(status)


def _run() -> int | None:
    try:
        # Given its arguments, Click does not expand them on Windows.
        status: int | None = app(with_home_expanded(sys.argv[1:]), prog_name="fastmlp", standalone_mode=False)
        sys.stdout.flush()
    except (KeyboardInterrupt, typer.Abort):
        status = INTERRUPTED
    except ReaderLeftError:
        return 1
    except typer.TyperException as error:
        return _fail(f"{error.format_message().rstrip('.')}; see --help", 2)
    except MemoryError as error:
        return _fail(f"out of memory. {error}")
    except (OSError, ValueError, ModuleNotFoundError) as error:
        return _fail(cause_of(error))
    return _fail("interrupted", INTERRUPTED) if status == INTERRUPTED else status


def _fail(message: str, status: int = 1) -> int:
    say(f"fastmlp: {' '.join(message.split())}")
    return status
