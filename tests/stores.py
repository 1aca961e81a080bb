"""A PostgreSQL server and a stand-in for S3, each on loopback and for the tests alone."""

import contextlib
import json
import logging
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support import write

PASSWORD, S3_KEY, S3_SECRET = "made-up-database-password", "MADEUPKEY", "made-up-s3-secret"
VARIABLES = {
    "FAIRMARK_DATABASE_PASSWORD": PASSWORD,
    "AWS_ACCESS_KEY_ID": S3_KEY,
    "AWS_SECRET_ACCESS_KEY": S3_SECRET,
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "no_proxy": "127.0.0.1",
}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as own:
        return own.getsockname()[1]


class Postgres:
    def __init__(self, programs, folder):
        self._programs, self._folder, self.port = programs, folder, free_port()
        self._as = {"user": "nobody", "extra_groups": []} if os.geteuid() == 0 else {}  # it refuses root
        write(folder / "password", PASSWORD)
        if self._as:
            shutil.chown(folder, "nobody")
        self._run("initdb", "-U", "fairmark", "-A", "password", "--pwfile=password", "-EUTF8", "--no-locale", "-N")
        # Another order of text, time zone and isolation than the site's, so that nothing rests on those by luck.
        settings = f"port = {self.port}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = ''\nfsync = off\n"
        settings += "timezone = 'Asia/Kolkata'\ndefault_transaction_isolation = 'repeatable read'\n"
        write(folder / "data/postgresql.auto.conf", settings)
        self.start()

    def start(self):
        self._run("pg_ctl", "start", "--wait", "--log", "log")

    def stop(self):
        self._run("pg_ctl", "stop", "--wait", "--mode", "fast")

    def _run(self, program, *options):
        command = [self._programs / program, *options, "-D", "data"]
        done = subprocess.run(command, cwd=self._folder, capture_output=True, text=True, **self._as)
        assert done.returncode == 0, done.stderr

    def ask(self, sql, database="postgres"):
        import psycopg

        place = {"host": "127.0.0.1", "port": self.port, "user": "fairmark", "password": PASSWORD}
        with psycopg.connect(dbname=database, autocommit=True, **place) as connection:
            found = connection.execute(sql)
            return found.fetchall() if found.description else None

    def new(self, options="TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en'"):
        """A new database, as storage.toml names it."""
        self.last = f"site_{secrets.token_hex(5)}"
        self.ask(f"CREATE DATABASE {self.last} {options}")
        return f'[postgres]\nhost = "127.0.0.1"\nport = {self.port}\ndatabase = "{self.last}"\n'

    def drop_all_but(self, kept):
        for (name,) in self.ask("SELECT datname FROM pg_database WHERE starts_with(datname, 'site_')"):
            if name not in kept:
                self.ask(f"DROP DATABASE {name} WITH (FORCE)")


@contextlib.contextmanager
def running_postgres():
    pytest.importorskip("psycopg", reason="needs the postgres extra")
    found = [*filter(None, [shutil.which("initdb")]), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))]
    if not found:
        pytest.skip("needs PostgreSQL's initdb")
    with tempfile.TemporaryDirectory() as folder:  # pytest's own is closed to other users
        server = Postgres(Path(found[-1]).resolve().parent, Path(folder))
        try:
            yield server
        finally:
            server.stop()


class S3:
    def __init__(self):
        pytest.importorskip("storages", reason="needs the s3 extra")
        self._moto, self.port = pytest.importorskip("moto.server", reason="needs moto"), free_port()
        import boto3

        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        self.endpoint = f"http://127.0.0.1:{self.port}"
        self.client = boto3.client(
            "s3", "us-east-1", endpoint_url=self.endpoint, aws_access_key_id=S3_KEY, aws_secret_access_key=S3_SECRET
        )
        self._server = self._moto.ThreadedMotoServer("127.0.0.1", self.port, verbose=False)
        self._server.start()

    def stop(self):
        self._server.stop()

    def new(self):
        """A new bucket, as storage.toml names it."""
        self.last = f"site-{secrets.token_hex(5)}"
        self.client.create_bucket(Bucket=self.last)
        return f'[s3]\nbucket = "{self.last}"\nprefix = "a/b"\nendpoint = "{self.endpoint}"\nregion = "us-east-1"\n'

    def names(self, bucket=None):
        return [own["Key"] for own in self.client.list_objects_v2(Bucket=bucket or self.last).get("Contents", [])]

    def make_public(self):
        rule = {"Effect": "Allow", "Principal": "*", "Action": "s3:*", "Resource": f"arn:aws:s3:::{self.last}/*"}
        self.client.put_bucket_policy(Bucket=self.last, Policy=json.dumps({"Statement": [rule]}))
