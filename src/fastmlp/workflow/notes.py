"""What a job has to tell its user on the way."""

import warnings

from fastmlp.data.dataset.rows import Note
from fastmlp.model import NewDataWarning
from fastmlp.model.inputs import DataCheck


class Notes:
    """Keeps each sentence, and passes it to a listener as it comes."""

    def __init__(self, listener: Note | None) -> None:
        self.listener = listener
        self.sentences: list[str] = []

    def __call__(self, *sentences: str) -> None:
        for sentence in sentences:
            self.sentences.append(sentence)
            if self.listener:
                self.listener(sentence)

    def of_check(self, check: DataCheck, prefix: str = "") -> None:
        """With nobody listening, a warning is also raised as one."""
        for note in check.notes():
            self(prefix + note)
        for warning in check.warnings():
            self(f"Warning: {prefix}{warning}")
            if not self.listener:
                warnings.warn(prefix + warning, NewDataWarning, stacklevel=4)
