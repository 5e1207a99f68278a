"""Building and running on Dask workers, which share no disk with the study."""

from pathlib import Path

from flagopt.host.files import digest, file_digest


def _code_digest() -> str:
    package = Path(__file__).parents[1]
    sources = (path for path in package.glob("*/**/[!.]*") if path.is_file() and path.suffix != ".pyc")
    digests = {path.relative_to(package).parts: file_digest(path) for path in sources}
    # Only a wheel has `data`, and workers never read it.
    return digest(ascii(sorted(each for each in digests.items() if each[0][0] != "data")).encode())


CODE_DIGEST = _code_digest()
"""Taken on import, so that a worker which was not restarted after an upgrade still reports the code that it runs."""
