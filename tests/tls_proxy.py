"""nginx on loopback, with the configuration that the manual gives and a certificate of its own."""

import contextlib
import re
import shutil
import socket
import ssl
import subprocess
from pathlib import Path

import httpx

from tests.support import needs, until, write

MANUAL = Path(__file__).parents[1] / "docs/guides/hosting.md"
HOST = "challenges.test"  # no name server knows it, so each client is told to go to the proxy
URL = f"https://{HOST}"


class _ToProxy(httpx.HTTPTransport):
    def __init__(self, proxy, source):
        super().__init__(verify=ssl.create_default_context(cafile=proxy.certificate), local_address=source)
        self._port = proxy.port

    def handle_request(self, request):
        assert str(request.url).startswith(f"{URL}/"), f"{request.url} leads away from the site"
        address, extensions = request.url.copy_with(host="127.0.0.1", port=self._port), {"sni_hostname": HOST}
        local = httpx.Request(
            request.method,
            address,
            headers=request.headers,
            stream=request.stream,
            extensions=request.extensions | extensions,
        )
        return super().handle_request(local)


class Proxy(contextlib.AbstractContextManager):
    def __init__(self, server):
        nginx, folder = shutil.which("/usr/sbin/nginx") or needs("nginx"), Path("nginx").resolve()
        folder.mkdir()
        self.certificate, self.log = folder / "fullchain.pem", folder / "error.log"
        request = ["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "2"]
        request += ["-subj", f"/CN={HOST}", "-addext", f"subjectAltName=DNS:{HOST},IP:127.0.0.1"]
        request += ["-keyout", folder / "privkey.pem", "-out", self.certificate]
        subprocess.run([needs("openssl"), *request], check=True, capture_output=True)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]

        block = re.search(r"```nginx\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)[1]
        for documented, here in {
            "listen 443": f"listen 127.0.0.1:{self.port}",
            "challenges.example.org": HOST,
            "/etc/ssl/challenges": str(folder),
            "http://127.0.0.1:8000": server.address,
        }.items():
            assert documented in block
            block = block.replace(documented, here)
        paths = "".join(f"{kind}_temp_path {kind};\n" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        settings = "daemon off;\nmaster_process off;\npid nginx.pid;\nevents {}\n"
        file = write(folder / "nginx.conf", f"{settings}http {{\naccess_log off;\n{paths}{block}}}\n")
        self._process = subprocess.Popen([nginx, "-p", folder, "-c", file, "-e", self.log])
        until(lambda: (folder / "nginx.pid").exists() or self._process.poll() is not None)  # written once it listens
        assert self._process.poll() is None, self.log.read_text()

    def client(self, user=None, source="127.0.0.1"):
        headers = {"Authorization": f"Bearer {user.token}"} if user else {}
        return httpx.Client(base_url=URL, headers=headers, timeout=120, transport=_ToProxy(self, source))

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
