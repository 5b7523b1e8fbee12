"""Every tab's work, kept by key while its page is away, so that a reload or a lost connection loses nothing."""

import time

from fastmlp.explorer.catalog import Catalog
from fastmlp.explorer.tab import Tab

MAX_SECONDS_AWAY = 24 * 3600
MAX_TABS_AWAY = 20
MAX_BYTES_AWAY = 2**30  # of all together


class KeptTabs:
    """Only the server's own thread calls it."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.by_key: dict[str, Tab] = {}
        self.away_since: dict[Tab, float] = {}  # the longest away first

    def enter(self, key: str) -> Tab:
        """The tab of this key, or else a new one with a key of its own."""
        self.prune()
        tab = self.by_key.get(key) or Tab(self.catalog)
        self.by_key[tab.key] = tab
        self.away_since.pop(tab, None)
        tab.attend(True)
        return tab

    def leave(self, tab: Tab) -> float:
        """Its training stops. Returns the seconds after which it is due to be pruned."""
        tab.attend(False)
        self.away_since[tab] = time.monotonic()
        self.prune()
        return MAX_SECONDS_AWAY

    def prune(self) -> None:
        """The tab that left last may be in the middle of a reload, so only time ends it."""
        for tab, since in list(self.away_since.items()):
            is_crowded = len(self.away_since) > MAX_TABS_AWAY or self._bytes_away() > MAX_BYTES_AWAY
            if time.monotonic() - since >= MAX_SECONDS_AWAY or (is_crowded and len(self.away_since) > 1):
                del self.away_since[tab]
                del self.by_key[tab.key]

    def _bytes_away(self) -> int:
        return sum(tab.nbytes for tab in self.away_since)
