"""http.client, and so urllib, urllib3, requests and botocore.

They all override its methods or read past them, so the bytes are copied as they go to the socket and come from it.
"""

from __future__ import annotations

import functools
import io
from typing import Any

from .exchange import Exchange, is_model_call, quietly

# On a connection, from the head of a POST until its response: its exchange, or None if it is no model call.
ATTRIBUTE = "_cachelint_exchange"


class WireExchange(Exchange):
    """Its bodies are kept as they were on the wire, which may be in chunks."""

    is_request_chunked = False
    is_response_chunked = False

    def bodies(self) -> tuple[bytes, bytes]:
        request, response = super().bodies()
        return (
            _joined(request) if self.is_request_chunked else request,
            _joined(response) if self.is_response_chunked else response,
        )


def _joined(chunked: bytes) -> bytes:
    wire, chunks = io.BytesIO(chunked), []
    while True:
        size = int(wire.readline().partition(b";")[0].strip() or b"0", 16)
        if size == 0:
            return b"".join(chunks)
        chunks.append(wire.read(size))
        wire.readline()


class Copy:
    """Stands in for the file from which a response is read."""

    def __init__(self, file: Any, exchange: Exchange) -> None:
        self._file = file
        self._exchange = exchange

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)

    def read(self, *args: Any) -> bytes:
        return self._copied(self._file.read(*args))

    def read1(self, *args: Any) -> bytes:
        return self._copied(self._file.read1(*args))

    def readline(self, *args: Any) -> bytes:
        return self._copied(self._file.readline(*args))

    def readinto(self, buffer: Any) -> int:
        count = self._file.readinto(buffer)
        self._copied(bytes(memoryview(buffer).cast("B")[: count or 0]))
        return count

    def close(self) -> None:
        self._exchange.end()
        self._file.close()

    def _copied(self, data: bytes) -> bytes:
        self._exchange.received(data)
        return data


def observe(client: Any) -> None:
    send_bytes, get_response = client.HTTPConnection.send, client.HTTPConnection.getresponse
    put_request = client.HTTPConnection.putrequest

    @functools.wraps(put_request)
    def putrequest(self: Any, *args: Any, **options: Any) -> Any:
        # The last request on this connection broke off while it was being sent.
        unanswered = vars(self).pop(ATTRIBUTE, None)
        if unanswered:
            unanswered.end()
        return put_request(self, *args, **options)

    @functools.wraps(send_bytes)
    def send(self: Any, data: Any) -> Any:
        # Afterwards, since the first call may open a proxy's tunnel with a request of its own.
        result = send_bytes(self, data)
        copy_sent(self, data)
        return result

    @quietly
    def copy_sent(connection: Any, data: Any) -> None:
        exchange = vars(connection).get(ATTRIBUTE)
        if ATTRIBUTE not in vars(connection):
            begin(connection, data)
        elif exchange and isinstance(data, (bytes, bytearray, memoryview)):
            exchange.sent(data)
        elif exchange:
            exchange.give_up()

    def begin(connection: Any, data: Any) -> None:
        if not data.startswith(b"POST "):
            return
        setattr(connection, ATTRIBUTE, None)
        wire = io.BytesIO(data)
        target = wire.readline().split()[1].decode("latin-1")
        headers = client.parse_headers(wire)
        scheme = "https" if connection.default_port == client.HTTPS_PORT else "http"
        url = f"{scheme}://{headers['host']}{target}" if target.startswith("/") else target
        if is_model_call("POST", url):
            exchange = WireExchange(url, headers.items())
            exchange.is_request_chunked = "chunked" in headers.get("transfer-encoding", "").lower()
            # botocore sends a short body together with the headers.
            exchange.sent(wire.read())
            setattr(connection, ATTRIBUTE, exchange)

    @functools.wraps(get_response)
    def getresponse(self: Any, *args: Any, **options: Any) -> Any:
        exchange = vars(self).pop(ATTRIBUTE, None)
        if exchange is None:
            return get_response(self, *args, **options)
        try:
            response = get_response(self, *args, **options)
        except BaseException:
            exchange.end()
            raise
        follow(exchange, response)
        return response

    @quietly
    def follow(exchange: WireExchange, response: Any) -> None:
        exchange.answered(response.status, response.headers)
        exchange.is_response_chunked = response.chunked
        if response.fp is None:
            exchange.end()
        else:
            response.fp = Copy(response.fp, exchange)

    client.HTTPConnection.putrequest = putrequest
    client.HTTPConnection.send = send
    client.HTTPConnection.getresponse = getresponse
