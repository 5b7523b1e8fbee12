"""The local page of `fastmlp explore`.

`server` and `guard` carry requests from the page in `static/` to one `Tab` for each browser tab. A tab answers
through `reading`, `bench` with `frames`, `descending` and `reviewing`, from what is on the `shelf`. The numbers
come from `fastmlp.insight`, and `wire` packs them.
"""
