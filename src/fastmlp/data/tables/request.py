"""What is known of some data before it is opened, and how much of it is wanted."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from fastmlp.core.errors import FileFormatError
from fastmlp.data.tables.names import loosely
from fastmlp.data.tables.options import ReadOptions
from fastmlp.data.tables.table import Schema

EMPTY = "the file is empty; export it again"
NO_ROWS = "there is no row of data; export it again"
WIDE_FROM = 4000  # each column of a piece has a fixed cost, so a wider table gets larger pieces
MAX_GROWTH = 5


class NoRowsError(FileFormatError):
    """Harmless in one of a folder's files."""


@dataclass(frozen=True)
class ReadRequest:
    """`columns` are the ones to ignore in training, and the needed ones under the training file's `schema`.

    A `share` below 1 asks for a sample. `piece_memory` is in bytes, as a whole reading would take them.
    """

    options: ReadOptions
    piece_memory: float
    target: str | None = None
    schema: Schema | None = None
    columns: Sequence[str] = ()
    in_pieces: bool = False
    share: float = 1

    @cached_property
    def names(self) -> set[str]:
        """The names that a header would hold, spelled loosely."""
        if self.schema is None:
            return set() if self.target is None else {loosely(self.target)}
        return {loosely(column["name"]) for column in self.schema["columns"] if self.schema["header"]}

    @cached_property
    def categories(self) -> set[str]:
        """The words that look like the label of a total, but were categories in training."""
        entries = self.schema["columns"] if self.schema else []
        return {word.casefold() for entry in entries for word in entry.get("totals", ())}

    @property
    def width(self) -> int:
        return len(self.schema["columns"]) if self.schema else 0

    @property
    def is_whole(self) -> bool:
        return not self.in_pieces and self.share >= 1

    def memory_for(self, width: int) -> float:
        return self.piece_memory * min(max(width / WIDE_FROM, 1), MAX_GROWTH)
