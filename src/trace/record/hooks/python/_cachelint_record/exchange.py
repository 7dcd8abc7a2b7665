"""The copy of one request and its response, on its way to the spool. ../../protocol.ts describes the files."""

from __future__ import annotations

import atexit
import functools
import json
import os
import re
import sys
import time
from typing import Any, Callable, Iterable, Tuple
from urllib.parse import parse_qsl, urlsplit

from . import SETTINGS

Headers = Iterable[Tuple[str, str]]

settings = json.loads(SETTINGS)
PATHS = re.compile(settings["paths"], re.I)
SECRET_NAMES = re.compile(settings["secretNames"], re.I)
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"

_open: dict[Exchange, bool] = {}


def quietly(observer: Callable[..., Any]) -> Callable[..., Any]:
    """A fault of the hook costs a recorded request, and never the program's own."""

    @functools.wraps(observer)
    def guarded(*args: Any) -> Any:
        try:
            return observer(*args)
        except Exception:
            return None

    return guarded


def is_model_call(method: str, url: str) -> bool:
    return method == "POST" and PATHS.search(urlsplit(url).path) is not None


class Exchange:
    def __init__(self, url: str, headers: Headers) -> None:
        address = urlsplit(url)
        named = {name.lower(): value for name, value in headers}
        values = (value for name, value in [*named.items(), *parse_qsl(address.query)] if SECRET_NAMES.search(name))
        bare = (re.sub(r"(?i)^(?:Bearer|Basic) +", "", value) for value in values)
        self.secrets = [value.encode() for value in bare if len(value) >= settings["minSecret"]]
        self.head: dict[str, Any] = {
            "url": f"{address.scheme}://{address.netloc.rpartition('@')[2]}{address.path}",
            "time": round(time.time() * 1000),
            "status": 0,
            "requestEncoding": named.get("content-encoding"),
        }
        self.request = bytearray()
        self.response = bytearray()
        name = f"{self.head['time']}-{time.monotonic_ns()}-{os.getpid()}-{id(self)}"
        self.file = os.path.join(settings["spool"], name)
        os.close(os.open(f"{self.file}.part", os.O_CREAT | os.O_WRONLY, 0o600))
        _open[self] = True

    @quietly
    def sent(self, chunk: bytes) -> None:
        self._keep(self.request, chunk)

    @quietly
    def answered(self, status: int, headers: Any) -> None:
        self.head.update(
            status=status,
            wait=round(time.time() * 1000) - self.head["time"],
            server=headers.get("server"),
            responseEncoding=headers.get("content-encoding"),
        )

    @quietly
    def received(self, chunk: bytes) -> None:
        self._keep(self.response, chunk)

    def give_up(self) -> None:
        """The file stays unfinished, and `record` counts it."""
        _open.pop(self, None)

    def bodies(self) -> tuple[bytes, bytes]:
        return bytes(self.request), bytes(self.response)

    @quietly
    def end(self) -> None:
        """Only the first call counts."""
        if not _open.pop(self, False):
            return
        request, response = self.bodies()
        self.request, self.response = bytearray(), bytearray()
        for secret in self.secrets:
            request = request.replace(secret, b"[redacted]")
        head = {name: value for name, value in self.head.items() if value is not None}
        line = json.dumps({**head, "requestSize": len(request)}).encode()
        # Not `open`, which a program's tests often replace with a fake.
        descriptor = os.open(f"{self.file}.part", os.O_WRONLY | getattr(os, "O_BINARY", 0))
        with os.fdopen(descriptor, "wb") as file:
            file.writelines([line, b"\n", request, _without_zstd(response) or response])
        os.rename(f"{self.file}.part", f"{self.file}.done")

    def _keep(self, body: bytearray, chunk: bytes) -> None:
        if self in _open:
            body.extend(chunk)
        if len(self.request) + len(self.response) > settings["maxSize"]:
            self.give_up()


@quietly
def _without_zstd(body: bytes) -> bytes | None:
    """Node 20 cannot decompress zstd. A client that asked for it has loaded a module that can."""
    if not body.startswith(ZSTD_MAGIC):
        return None
    if "zstandard" in sys.modules:
        return sys.modules["zstandard"].ZstdDecompressor().decompressobj().decompress(body)
    zstd = sys.modules.get("compression.zstd") or sys.modules["backports.zstd"]
    return zstd.ZstdDecompressor().decompress(body)


@atexit.register
def _end_all() -> None:
    """A program may stop reading a stream, and never close it."""
    for exchange in list(_open):
        exchange.end()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_open.clear)
