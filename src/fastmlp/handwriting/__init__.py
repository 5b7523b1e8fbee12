"""Read handwritten numbers from a photo or a scan.

`framing`, `pen`, `ink`, `rules`, `finding` and `forms` turn a page into marks, and `layout` orders them into phrases;
`crops` does both for a picture of one line. `strips` cuts a phrase out, `spelling` has the network read it, and
`grouping` makes numbers of the symbols. `lessons`, `rebuild` and `adapting` train the network.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
