"""Only decompress the files of some folders, on two threads: the floor under any scorer's time."""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from zlib_ng import gzip_ng


def inflate(file: Path) -> None:
    with gzip_ng.open(file) as stream:
        while stream.read(2**20):
            pass


if __name__ == "__main__":
    files = [file for folder in sys.argv[1:] for file in Path(folder).iterdir()]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(inflate, sorted(files, key=lambda file: -file.stat().st_size)))
