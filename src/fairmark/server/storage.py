"""`storage.toml` says where a site keeps its database and its files. Without it, both are in the site's folder.

Put the file there before the site first starts. Either table may be left out. Backups do not include this file, so that
a restored copy never uses the data of the original.

The file holds no secrets. The database password comes from the environment variable `FAIRMARK_DATABASE_PASSWORD`, or
from `~/.pgpass`. The S3 keys are found in the usual ways of boto3, and need the rights to list, get, put and delete.
These variables are removed from the environment in which submissions are scored.
"""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from fairmark.core.extras import need
from fairmark.io.toml import Table, read_toml

STORAGE = "storage.toml"
KEYS = {
    "postgres": {
        "host": "The server's name, or the folder of its socket. It is required.",
        "port": "The default is 5432.",
        "database": "A database in UTF-8 that nothing else uses. The default is `fairmark`.",
        "user": "The default is `fairmark`.",
        "sslmode": "As in libpq: `disable`, `prefer`, `require`, `verify-ca` or `verify-full`. "
        "The default is `prefer`.",
    },
    "s3": {
        "bucket": "A private bucket. It is required. The site does not start if it can read its files without a key.",
        "prefix": "A folder in the bucket that only this site uses.",
        "endpoint": "The address of the store. The default is Amazon S3.",
        "region": "The default is the one that boto3 finds.",
    },
}
DATABASE_PASSWORD, MAIL_PASSWORD = "FAIRMARK_DATABASE_PASSWORD", "FAIRMARK_MAIL_PASSWORD"

_SSL_MODES = ("disable", "prefer", "require", "verify-ca", "verify-full")
_S3_KEYS = "Put the keys in the variables AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."


@dataclass(frozen=True)
class Postgres:
    host: str
    port: int
    database: str
    user: str
    sslmode: str

    def __str__(self) -> str:
        return f"the database {self.database} at {self.host}:{self.port}"


@dataclass(frozen=True)
class S3:
    bucket: str
    prefix: str
    endpoint: str | None
    region: str | None

    def __str__(self) -> str:
        return f"s3://{self.bucket}/{self.prefix}"


@dataclass(frozen=True)
class Storage:
    postgres: Postgres | None = None
    s3: S3 | None = None

    @classmethod
    def read(cls, folder: Path) -> Storage:
        if not os.path.lexists(folder / STORAGE):
            return cls()
        file = read_toml(folder / STORAGE).only(KEYS)
        return cls(**file.read({"postgres": _postgres, "s3": _s3}))


def without_secrets(environment: Mapping[str, str]) -> dict[str, str]:
    """Also without the variables through which libpq or boto could find a secret."""
    secret = re.compile(f"{DATABASE_PASSWORD}|{MAIL_PASSWORD}|FAIRMARK_TOKEN|PG[A-Z]+|AWS_.*")
    return {name: value for name, value in environment.items() if not secret.fullmatch(name)}


def _postgres(file: Table, key: str) -> Postgres:
    table = file.table(key).only(KEYS[key], {"password": f"Put it in the variable {DATABASE_PASSWORD}."})
    need(key, str(table))
    host = table.text("host") or table.lacks("host", "Name the server, or the folder of its socket.")
    if re.search("@|://", host):  # it is not repeated, as it may hold a password
        raise table.error("host is a URL.", f"Give the host's name alone, and the password in {DATABASE_PASSWORD}.")
    return Postgres(
        host,
        table.whole("port") or 5432,
        table.text("database") or "fairmark",
        table.text("user") or "fairmark",
        table.choice("sslmode", _SSL_MODES) or "prefer",
    )


def _s3(file: Table, key: str) -> S3:
    table = file.table(key).only(KEYS[key], dict.fromkeys(("access_key", "secret_key"), _S3_KEYS))
    need(key, str(table))
    bucket, endpoint = table.text("bucket") or table.lacks("bucket", "Name it."), table.text("endpoint")
    if not re.fullmatch(r"[\w.-]+", bucket, re.ASCII):
        raise table.error("bucket is not a valid bucket name.", "Give only the name. Put a folder in prefix.")
    if endpoint and not re.fullmatch(r"https?://[^@\s/][^@\s]*", endpoint):
        raise table.error("endpoint is not a plain address.", f"Give one such as https://s3.example.org. {_S3_KEYS}")
    prefix = (table.text("prefix") or "").strip("/")
    if prefix and not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)*", prefix):
        raise table.error(f"prefix cannot be '{prefix}'.", "Give a path of plain names, such as sites/organs.")
    return S3(bucket, prefix, endpoint, table.text("region"))
