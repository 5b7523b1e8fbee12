"""MNIST and Fashion-MNIST: downloaded once, checked against known sums, and kept in the cache folder."""

import gzip
import hashlib
import http.client
import io
import sys
import urllib.error
import urllib.request
import zlib
from pathlib import Path
from typing import NamedTuple

from fastmlp.core.files import cache_folder, write_atomically

FILES = ("train-images-idx3-ubyte", "train-labels-idx1-ubyte", "t10k-images-idx3-ubyte", "t10k-labels-idx1-ubyte")
MAX_BYTES = 2**26
TIMEOUT_SECONDS = 30


class Download(NamedTuple):
    mirrors: tuple[str, ...]
    sums: tuple[str, ...]  # SHA-256 of each of FILES, unpacked: mirrors compress differently


SOURCES = {
    "mnist": Download(
        ("https://ossci-datasets.s3.amazonaws.com/mnist/", "https://storage.googleapis.com/cvdf-datasets/mnist/"),
        (
            "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
            "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
            "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
            "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
        ),
    ),
    "fashion-mnist": Download(
        ("https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/",),
        (
            "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888",
            "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9",
            "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b",
            "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34",
        ),
    ),
}


def fetch(name: str) -> Path:
    """Download a data set, unless a whole copy is in the cache folder.

    Parameters
    ----------
    name : "mnist" or "fashion-mnist".

    Returns
    -------
    The folder that holds its four IDX files.

    Examples
    --------
    >>> folder = fetch("mnist") if is_fetched("mnist") else None
    """
    folder = cache_folder() / "data" / name
    source = SOURCES[name]
    for file, expected in zip(FILES, source.sums, strict=True):
        path = folder / file
        if not (path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == expected):
            folder.mkdir(parents=True, exist_ok=True)
            write_atomically(path, _download([f"{mirror}{file}.gz" for mirror in source.mirrors], expected))
    return folder


def is_fetched(name: str) -> bool:
    """Whether a data set's files are in the cache folder. Their contents are not checked.

    Parameters
    ----------
    name : as in `fetch`.

    Returns
    -------
    True if all four are there.

    Examples
    --------
    >>> is_fetched("no-such-set")
    False
    """
    return all((cache_folder() / "data" / name / file).is_file() for file in FILES)


def _download(addresses: list[str], expected: str) -> bytes:
    failures = []
    for address in addresses:
        print(f"Downloading {address}", file=sys.stderr)
        try:
            with urllib.request.urlopen(address, timeout=TIMEOUT_SECONDS) as response:
                content = gzip.GzipFile(fileobj=io.BytesIO(response.read(MAX_BYTES))).read(MAX_BYTES)
        except (OSError, EOFError, zlib.error, http.client.HTTPException) as error:
            failures.append(f"{address}: {getattr(error, 'reason', error)}")
            if isinstance(error, urllib.error.HTTPError):  # it is the open response too
                error.close()
            continue
        if hashlib.sha256(content).hexdigest() == expected:
            return content
        failures.append(f"{address}: wrong checksum")
    raise OSError(f"the download failed ({'; '.join(failures)}). If you have the four IDX files, name their folder.")
