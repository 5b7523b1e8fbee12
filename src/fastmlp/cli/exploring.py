"""`explore`."""

import threading
import webbrowser
from pathlib import Path

from fastmlp.cli.output import say
from fastmlp.data.tables import ReadOptions
from fastmlp.explorer import Explorer


def explore(
    model: Path | None, data: str | None, targets: list[str], reading: ReadOptions, port: int, browser: bool
) -> None:
    explorer = Explorer(model, data, targets, reading, port)
    print(explorer.address, flush=True)
    say("The explorer is at that address, for this computer only. Ctrl-C stops it.")
    if browser:  # a browser in the terminal would not return until it is closed
        threading.Thread(target=webbrowser.open, args=[explorer.address], daemon=True).start()
    explorer.run()
