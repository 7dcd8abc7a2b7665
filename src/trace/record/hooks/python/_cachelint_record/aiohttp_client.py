"""aiohttp, through its own tracing. That shows no streamed response, so those are copied as they are fed to the reader."""

from __future__ import annotations

import functools
from typing import Any, Awaitable, Callable

from .exchange import Exchange, is_model_call, quietly

# By the id of a response's reader, which is held here so that the id stays its own.
_reading: dict[int, tuple[Any, Exchange]] = {}


def observe(aiohttp: Any) -> None:
    tracing = aiohttp.TraceConfig()
    tracing.on_request_headers_sent.append(_signal(_begin))
    tracing.on_request_chunk_sent.append(_signal(lambda context, event: context.exchange.sent(event.chunk)))
    tracing.on_request_end.append(_signal(_follow))
    tracing.on_request_redirect.append(_signal(lambda context, _: context.exchange.end()))
    tracing.on_request_exception.append(_signal(lambda context, _: context.exchange.end()))
    tracing.freeze()

    create = aiohttp.ClientSession.__init__

    @functools.wraps(create)
    def __init__(self: Any, *args: Any, **options: Any) -> None:
        create(self, *args, **options)
        add_tracing(self)

    @quietly
    def add_tracing(session: Any) -> None:
        # A new list, since the old one may be the program's.
        session._trace_configs = [*session._trace_configs, tracing]

    aiohttp.ClientSession.__init__ = __init__
    _tap(aiohttp.StreamReader, "feed_data", lambda reader, data, *_: _reading[id(reader)][1].received(data))
    for name in ("feed_eof", "set_exception"):
        _tap(aiohttp.StreamReader, name, lambda reader, *_: _reading.pop(id(reader))[1].end())


def _begin(context: Any, event: Any) -> None:
    context.exchange = None
    if is_model_call(event.method, str(event.url)):
        context.exchange = Exchange(str(event.url), event.headers.items())


def _follow(context: Any, event: Any) -> None:
    exchange, reader = context.exchange, event.response.content
    exchange.answered(event.response.status, event.response.headers)
    # What came in with the headers has been fed already.
    exchange.received(b"".join(getattr(reader, "_buffer", ())))
    if reader.is_eof() or reader.exception():
        exchange.end()
    else:
        _reading[id(reader)] = (reader, exchange)


def _signal(observer: Callable[[Any, Any], None]) -> Callable[..., Awaitable[None]]:
    observe_quietly = quietly(observer)

    async def receive(_session: Any, context: Any, event: Any) -> None:
        if observer is _begin or getattr(context, "exchange", None):
            observe_quietly(context, event)

    return receive


def _tap(reader_class: type, name: str, observer: Callable[..., None]) -> None:
    method, observe_quietly = getattr(reader_class, name), quietly(observer)

    @functools.wraps(method)
    def tapped(self: Any, *args: Any, **options: Any) -> Any:
        if id(self) in _reading:
            observe_quietly(self, *args)
        return method(self, *args, **options)

    setattr(reader_class, name, tapped)
