"""Run a command, and end with one line and a status whatever goes wrong."""

import atexit
import gc
import signal
import sys
import warnings
from typing import NoReturn

import click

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
    """Click's own `main` would expand every argument on Windows, and take any EOFError for Ctrl-C."""
    try:
        status = _invoke(with_home_expanded(sys.argv[1:]))
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _fail("interrupted", INTERRUPTED)
    except ReaderLeftError:
        return 1
    except click.ClickException as error:
        return _fail(f"{error.format_message()} See --help.", 2)
    except MemoryError as error:
        return _fail(f"out of memory. {error}")
    except (OSError, EOFError, ValueError, ModuleNotFoundError) as error:
        return _fail(cause_of(error))
    return status


def _invoke(arguments: list[str]) -> int | None:
    try:
        with app.make_context("fastmlp", arguments) as context:
            return app.invoke(context)  # type: ignore[no-any-return]
    except click.exceptions.Exit as stop:
        return stop.exit_code


def _fail(message: str, status: int = 1) -> int:
    say(f"fastmlp: {' '.join(message.split())}")
    return status
