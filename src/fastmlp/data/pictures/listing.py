"""The picture files under a folder, in the same order on every system, and what else lies there."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from unicodedata import normalize

from fastmlp.data.pictures.suffixes import FILE_SUFFIXES

MAX_DEPTH = 64
MAX_NAMED = 8
SYSTEM_FILES = ("__macosx", "thumbs.db", "desktop.ini")


@dataclass
class Folder:
    """A folder that holds pictures, at some depth."""

    path: Path
    entries: list["Path | Folder"] = field(default_factory=list)

    @property
    def name(self) -> str:
        """With its accents joined: macOS splits them."""
        return normalize("NFC", self.path.name)

    @property
    def loose(self) -> list[Path]:
        return [entry for entry in self.entries if isinstance(entry, Path)]

    @property
    def subfolders(self) -> list["Folder"]:
        return [entry for entry in self.entries if isinstance(entry, Folder)]

    def pictures(self) -> list[Path]:
        """At any depth."""
        found: list[Path] = []
        for entry in self.entries:
            found += entry.pictures() if isinstance(entry, Folder) else [entry]
        return found


class Listing:
    """`root` holds the pictures, and `notes` names everything else. Links are followed."""

    def __init__(self, path: Path) -> None:
        self._read: set[str] = set()
        self._passed_over: dict[str, list[Path]] = defaultdict(list)
        self.root = self._walk(path, 0)
        self.notes = [not_used(paths, reason) for reason, paths in self._passed_over.items()]

    def _walk(self, path: Path, depth: int) -> Folder:
        if depth > MAX_DEPTH:
            raise ValueError(f"{path} lies more than {MAX_DEPTH} folders deep")
        self._read.add(os.path.realpath(path))
        folder = Folder(path)
        with os.scandir(path) as entries:
            # By the names' characters: Windows would compare paths without their case.
            ordered = sorted(entries, key=lambda entry: normalize("NFC", entry.name))
        for entry in ordered:
            if entry.name.lower() in SYSTEM_FILES or entry.name.startswith("._"):
                continue
            if entry.is_dir():
                self._add_folder(folder, path / entry.name, depth + 1)
            else:
                self._add_file(folder, path / entry.name, entry.is_file())
        return folder

    def _add_folder(self, folder: Folder, path: Path, depth: int) -> None:
        if path.name.startswith("."):
            self._pass_over(path, "hidden; take the dot off a name to use it")
        elif path.is_symlink() and os.path.realpath(path) in self._read:
            self._pass_over(path, "a link to a folder that is read already; copy it to use it twice")
        elif (inner := self._walk(path, depth)).entries:
            folder.entries.append(inner)
        else:
            self._pass_over(path, "no pictures inside; add some if it is a class")

    def _add_file(self, folder: Folder, path: Path, is_file: bool) -> None:
        suffix = path.suffix.lower()
        is_picture = suffix in FILE_SUFFIXES
        if path.name.startswith("."):
            if is_picture:
                self._pass_over(path, "hidden; take the dot off a name to use it")
        elif not is_file:
            self._pass_over(path, "a broken link, or no ordinary file; put the file itself there")
        elif is_picture:
            folder.entries.append(path)
        else:
            ending = f"the ending {suffix} is not a picture's" if suffix else "the name has no ending"
            self._pass_over(path, f"{ending}; save any picture as .png or .jpg")

    def _pass_over(self, path: Path, reason: str) -> None:
        self._passed_over[reason].append(path)


def not_used(names: Sequence[Path | str], reason: str) -> str:
    return f"Not used: {listed(names)} ({reason})."


def listed(names: Iterable[Path | str]) -> str:
    words = list(map(str, names))
    more = f" and {len(words) - MAX_NAMED:,} more" if len(words) > MAX_NAMED else ""
    return ", ".join(words[:MAX_NAMED]) + more
