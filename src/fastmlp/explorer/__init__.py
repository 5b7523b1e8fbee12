"""The local page of `fastmlp explore`.

`server` and `access` carry requests from the page in `static/` to one `Tab` for each browser tab, which `tabs` keeps
while its page is away. A tab answers through `reading`, `sessions` with `frames`, `walking`, `descending` and
`reviewing`, from what is in the `catalog`. The numbers come from `fastmlp.insight`, and `wire` packs them.
"""

from fastmlp.core import require

require("explore")

from fastmlp.explorer.server import Explorer  # noqa: E402

__all__ = ["Explorer"]
