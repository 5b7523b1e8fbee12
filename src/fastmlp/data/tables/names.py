"""Column names: made unique, and found however they are spelled."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property


def tidy(text: str) -> str:
    if text.isascii():
        return text.strip().rstrip("\0")
    return unicodedata.normalize("NFC", text.replace("\xa0", " ").replace("\u202f", " ")).strip().strip("\u200b\ufeff")


def loosely(name: str) -> str:
    """What two spellings of one name share."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", name).casefold())


def shown(text: str) -> str:
    """A cell or line, short enough for a message of one line."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(names: Sequence[str], most: int = 8) -> str:
    return ", ".join(map(shown, names[:most])) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def numbered(count: int) -> list[str]:
    return list(map(str, range(1, count + 1)))


def unique_names(typed: Iterable[str]) -> list[str]:
    """An empty name becomes "unnamed", and a second "x" becomes "x (2)"."""
    names = [" ".join(tidy(name).split()) or "unnamed" for name in typed]
    taken = set(names)
    seen = Counter[str]()
    if len(taken) == len(names):
        return names
    for index, name in enumerate(names):
        seen[name] += 1
        if seen[name] > 1:
            while f"{name} ({seen[name]})" in taken:
                seen[name] += 1
            names[index] = f"{name} ({seen[name]})"
    return names


class Names:
    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self.exact = {name: index for index, name in enumerate(names)}

    @cached_property
    def _loose(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for index, name in enumerate(self.names):
            found.setdefault(loosely(name), []).append(index)
        return found

    def get(self, name: str) -> int | None:
        if name in self.exact:
            return self.exact[name]
        matches = self._loose.get(loosely(name), [])
        if len(matches) > 1:
            raise ValueError(f"{shown(name)} could be {listed([self.names[i] for i in matches])}; spell it exactly")
        return matches[0] if matches else None

    def index(self, name: str) -> int:
        index = self.get(name)
        if index is None:
            raise ValueError(f"there is no column {shown(name)}; {self.hint(name)}")
        return index

    def hint(self, name: str) -> str:
        if list(self.names) == numbered(len(self.names)):
            return f"with no header, the columns are numbered from 1 to {len(self.names)}"
        if "," in name and all(loosely(part) in self._loose for part in name.split(",")):
            return "repeat the option for each column"
        nearest = difflib.get_close_matches(loosely(name), self._loose, n=1)
        if nearest:
            return f"did you mean {shown(self.names[self._loose[nearest[0]][0]])}?"
        return f"the columns are {listed(self.names)}"
