"""Optional dependencies."""

from importlib.util import find_spec

EXTRAS = {
    "plot": ("matplotlib",),
    "explore": ("starlette", "uvicorn", "websockets"),
    "onnx": ("onnx",),
    "dask": ("dask", "distributed"),
    "torch": ("torch",),
}
PACKAGES = {"dask": ['"dask[array,dataframe,distributed]"']}  # where they differ from the modules


def require(extra: str) -> None:
    """Raise a `ModuleNotFoundError` that says how to install an optional dependency, if it is missing.

    Parameters
    ----------
    extra : "plot", "explore", "onnx", "dask" or "torch".

    Examples
    --------
    >>> require("plot")
    """
    missing = [name for name in EXTRAS[extra] if find_spec(name) is None]
    if missing:
        # By the libraries' own names, as fastmlp itself is on no package index.
        packages = " ".join(PACKAGES.get(extra, missing))
        raise ModuleNotFoundError(f"this needs {missing[0]}. Install it with: pip install {packages}")
