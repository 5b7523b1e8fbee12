import functools
import gzip
import hashlib
import http.server
import struct
import threading

import numpy as np
import pytest
from helpers import bars, idx_bytes, write_idx_folder

from fastmlp import FileFormatError
from fastmlp.data.pictures import download
from fastmlp.data.pictures.idx import read_idx
from fastmlp.data.pictures.sets import PictureSet

GOOD = idx_bytes(np.arange(24).reshape(2, 3, 4))


@pytest.mark.parametrize("content", [GOOD, gzip.compress(GOOD)])
def test_the_content_decides_whether_a_file_is_packed(content, tmp_path):
    (tmp_path / "a.gz").write_bytes(content)
    np.testing.assert_array_equal(read_idx(tmp_path / "a.gz"), np.arange(24).reshape(2, 3, 4))


def test_wider_values_are_big_endian(tmp_path):
    (tmp_path / "a").write_bytes(struct.pack(">4BI2f", 0, 0, 0x0D, 1, 2, 1.5, -2))
    assert read_idx(tmp_path / "a").tolist() == [1.5, -2]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not an IDX file"),
        (b"<html>", "not an IDX file"),
        (GOOD[:9], "inside its header"),
        (GOOD[:-1], "cut short"),
        (GOOD + b"x", "too long"),
        (gzip.compress(GOOD)[:-9], "cut short or damaged"),
        (GOOD[:4] + b"\xff" * 12, "8 GiB"),
        (GOOD[:4] + struct.pack(">3I", 2**20, 64, 64), "cut short"),
    ],
)
def test_a_damaged_file_is_named(content, message, tmp_path):
    (tmp_path / "a").write_bytes(content)
    with pytest.raises(FileFormatError, match=message):
        read_idx(tmp_path / "a")


@pytest.mark.parametrize(
    "rename",
    [str.upper, lambda name: name.replace("-idx", ".idx"), lambda name: "emnist-" + name.replace("t10k", "test")],
)
def test_a_folder_is_found_under_other_spellings(rename, tmp_path):
    for path in list(write_idx_folder(tmp_path / "set").iterdir()):
        path.rename(path.with_name(rename(path.name)))
    np.testing.assert_array_equal(PictureSet(tmp_path / "set").read("test").images, bars(30, seed=1)[0])


def test_two_data_sets_in_one_folder_are_not_mixed(tmp_path):
    (write_idx_folder(tmp_path / "set") / "letters-train-labels-idx1-ubyte").write_bytes(GOOD)
    with pytest.raises(ValueError, match="more than one data set"):
        PictureSet(tmp_path / "set")


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """Stands in for MNIST's mirrors, on loopback. The first of the two has no files."""
    folder = write_idx_folder(tmp_path / "good")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    server = http.server.HTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    sums = [
        hashlib.sha256(gzip.decompress((folder / f"{name}.gz").read_bytes())).hexdigest() for name in download.FILES
    ]
    mirrors = [f"http://127.0.0.1:{server.server_port}/{name}/" for name in ("empty", "good")]
    monkeypatch.setitem(download.SOURCES, "mnist", download.Download(mirrors, sums))
    monkeypatch.setenv("FASTMLP_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "*")
    yield folder
    server.shutdown()
    server.server_close()


def test_a_download_happens_once_and_mends_a_damaged_copy(mirror, capsys):
    np.testing.assert_array_equal(PictureSet("MNIST").read("train").images, bars(90)[0])
    capsys.readouterr()
    folder = download.fetch("mnist")
    assert not capsys.readouterr().err
    (folder / download.FILES[1]).write_bytes(b"damaged")
    np.testing.assert_array_equal(PictureSet("mnist").read("train").labels, bars(90)[1])


def test_a_download_with_other_content_is_not_kept(mirror, tmp_path):
    (mirror / f"{download.FILES[0]}.gz").write_bytes(gzip.compress(GOOD))
    with pytest.raises(OSError, match="wrong checksum"):
        download.fetch("mnist")
    assert not list((tmp_path / "cache" / "data" / "mnist").iterdir())
