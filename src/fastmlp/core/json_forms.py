"""Check parsed JSON against the form that it should have."""

import reprlib
from itertools import cycle
from types import UnionType
from typing import Any, get_args

NUMBER = int | float


def expect(name: str, value: Any, form: Any) -> None:
    """Check parsed JSON against a form.

    A form is a type or a union of types, a set of choices, `[form]` for a list, a tuple of forms for a list of
    that length, or a dict of forms. There a missing key counts as None, and the key `str` stands for all keys.
    """
    if not _fits(value, form):
        raise ValueError(f"{name!r} is missing" if value is None else f"{name!r} cannot be {reprlib.repr(value)}")
    if isinstance(form, dict):
        for key, inner in (dict.fromkeys(value, form[str]) if str in form else form).items():
            expect(key, value.get(key), inner)
    elif isinstance(form, list | tuple) and not _are_plain(value, form):
        for item, inner in zip(value, cycle(form)):
            expect(name, item, inner)


def _are_plain(values: list[Any], form: list[Any] | tuple[Any, ...]) -> bool:
    """A long list of numbers or words is checked in one go."""
    if len(form) != 1 or not isinstance(form[0], type | UnionType):
        return False
    return set(map(type, values)) <= set(get_args(form[0]) or form)


def _fits(value: Any, form: Any) -> bool:
    if isinstance(form, set):
        return isinstance(value, str | None) and value in form
    if isinstance(form, list | tuple):
        return isinstance(value, list) and (isinstance(form, list) or len(value) == len(form))
    # Exact types, because True is an int.
    return type(value) in ((dict,) if isinstance(form, dict) else get_args(form) or (form,))
