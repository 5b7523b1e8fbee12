"""Where fastmlp keeps things, and how it writes them."""

import os
import secrets
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    return Path(os.environ.get("FASTMLP_CACHE") or platformdirs.user_cache_dir("fastmlp"))


def write_atomically(path: Path, content: bytes) -> None:
    """Whatever happens on the way, `path` holds either its old content or all of the new."""
    path = path.resolve()  # through a link, so that the link survives
    partial = path.with_name(f".fastmlp-{secrets.token_hex(8)}.partial")
    try:
        with partial.open("xb") as file:
            if path.exists():
                partial.chmod(path.stat().st_mode)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)
