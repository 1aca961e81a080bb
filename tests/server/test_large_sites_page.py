import re
from pathlib import Path

from tests.sites import kept_in
from tests.support import write

# isort: split
from fairmark.server import storage

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/large-sites.md").read_text()

pytestmark = kept_in("")


def test_every_key_is_on_the_page_and_its_example_is_read():
    assert [key for keys in storage.KEYS.values() for key in keys if f"`{key}`" not in PAGE] == []
    write("large/storage.toml", re.search(r"```toml\n(.*?)```", PAGE, re.DOTALL)[1])
    read = storage.Storage.read(Path("large"))
    assert (read.postgres.sslmode, read.s3.bucket) == ("verify-full", "challenges")
