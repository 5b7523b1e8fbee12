"""Read handwritten digits from a photo or a scan.

The stages, in order: `framing`, `pen`, `ink`, `rules`, `finding` and `forms` (or `miniature`) turn a picture into
marks; `joining`, `litter` and `splitting` make one mark of each digit; `lines` orders them;
`normalising` and `recogniser` name them.
"""

from fastmlp.handwriting.reader import read
from fastmlp.handwriting.recogniser import SHIPPED_READER, open_reader
from fastmlp.handwriting.results import Digit, Reading

__all__ = ["SHIPPED_READER", "Digit", "Reading", "open_reader", "read"]
