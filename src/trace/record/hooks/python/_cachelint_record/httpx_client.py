"""httpx and httpx2, at their transports. A transport that is built on aiohttp is seen there, and so only once."""

from __future__ import annotations

import functools
from typing import Any, AsyncIterator, Iterator

from .exchange import Exchange, is_model_call, quietly


def observe(httpx: Any) -> None:
    class Copy:
        def __init__(self, stream: Any, exchange: Exchange) -> None:
            self._stream = stream
            self._exchange = exchange

    class SyncCopy(Copy, httpx.SyncByteStream):
        def __iter__(self) -> Iterator[bytes]:
            for chunk in self._stream:
                self._exchange.received(chunk)
                yield chunk

        def close(self) -> None:
            self._exchange.end()
            self._stream.close()

    class AsyncCopy(Copy, httpx.AsyncByteStream):
        async def __aiter__(self) -> AsyncIterator[bytes]:
            chunks = self._stream.__aiter__()
            try:
                async for chunk in chunks:
                    self._exchange.received(chunk)
                    yield chunk
            finally:
                if hasattr(chunks, "aclose"):
                    await chunks.aclose()

        async def aclose(self) -> None:
            self._exchange.end()
            await self._stream.aclose()

    @quietly
    def begin(request: Any) -> Exchange | None:
        if not is_model_call(request.method, str(request.url)):
            return None
        exchange = Exchange(str(request.url), request.headers.items())
        # Any other body can be read only once, and that is the transport's to do.
        if not isinstance(request.stream, httpx.ByteStream):
            return exchange.give_up()
        exchange.sent(b"".join(request.stream))
        return exchange

    @quietly
    def follow(exchange: Exchange, response: Any, copy: type[Copy]) -> None:
        exchange.answered(response.status_code, response.headers)
        response.stream = copy(response.stream, exchange)

    handle = httpx.HTTPTransport.handle_request
    handle_async = httpx.AsyncHTTPTransport.handle_async_request

    @functools.wraps(handle)
    def handle_request(self: Any, request: Any) -> Any:
        exchange = begin(request)
        if exchange is None:
            return handle(self, request)
        try:
            response = handle(self, request)
        except BaseException:
            exchange.end()
            raise
        follow(exchange, response, SyncCopy)
        return response

    @functools.wraps(handle_async)
    async def handle_async_request(self: Any, request: Any) -> Any:
        exchange = begin(request)
        if exchange is None:
            return await handle_async(self, request)
        try:
            response = await handle_async(self, request)
        except BaseException:
            exchange.end()
            raise
        follow(exchange, response, AsyncCopy)
        return response

    httpx.HTTPTransport.handle_request = handle_request
    httpx.AsyncHTTPTransport.handle_async_request = handle_async_request
