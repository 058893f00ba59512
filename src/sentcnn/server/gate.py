"""What a request passes before a route sees it: who is asking, and how much they send."""

import asyncio
import contextlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from sentcnn.server.access import Access
from sentcnn.server.schemas import Limit

BODY = "sentcnn.body"  # where in the ASGI scope a route finds the body
SECONDS_TO_SEND = 60.0
_SECONDS_TO_LINGER = 5.0


@dataclass
class Gate:
    """ASGI middleware that checks access, then reads the body of a POST within its limit."""

    app: ASGIApp
    access: Access
    public: Collection[str]  # the paths that need no key
    limits: Mapping[str, Limit]  # by path
    other_strings: int  # the most that a good body holds besides its texts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        headers = dict(scope["headers"])
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        body = _Body(receive)
        try:
            self.access.check_request(headers, path in self.public)
            if scope["method"] == "POST" and path in self.limits:
                scope[BODY] = await body.read(headers, self.limits[path], self.other_strings)
        except HTTPException as refusal:
            return await _refuse(refusal, body, send)
        except ClientDisconnect:
            return None
        return await self.app(scope, receive, send)


@dataclass(slots=True)
class _Body:
    receive: Receive
    more: bool = True

    async def chunk(self) -> bytes:
        message = await self.receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        self.more = message.get("more_body", False)
        return bytes(message.get("body", b""))

    async def read(self, headers: Mapping[bytes, bytes], limit: Limit, spare: int) -> bytearray:
        if headers.get(b"content-encoding", b"identity").lower() != b"identity":
            raise HTTPException(415, "The body has a Content-Encoding. Send it uncompressed.")
        limit.check_size(int(headers.get(b"content-length", 0)))
        data, quotes = bytearray(), 0
        try:
            async with asyncio.timeout(SECONDS_TO_SEND):
                while self.more:
                    start = len(data)
                    data += await self.chunk()
                    limit.check_size(len(data))
                    if self.more:
                        # Never more than two for each string, so no good batch is refused here.
                        quotes += data.count(b'"', start) - data.count(b'\\"', max(start - 1, 0))
                        limit.check_count(quotes // 2 - spare)
        except TimeoutError:
            raise HTTPException(
                408, f"The body did not arrive within {SECONDS_TO_SEND:g} seconds. Send it again."
            ) from None
        return data


async def _refuse(refusal: HTTPException, body: _Body, send: Send) -> None:
    """Answer at once, then discard what still arrives for a while before hanging up.

    Most clients read nothing until they have sent everything, and would see only a broken pipe.
    """
    status, headers = refusal.status_code, {**(refusal.headers or {}), "Connection": "close"}
    response = JSONResponse({"detail": refusal.detail}, status, headers)
    await send({"type": "http.response.start", "status": status, "headers": response.raw_headers})
    await send({"type": "http.response.body", "body": response.body, "more_body": True})
    with contextlib.suppress(TimeoutError, ClientDisconnect):
        async with asyncio.timeout(_SECONDS_TO_LINGER):
            while body.more:
                await body.chunk()
    await send({"type": "http.response.body"})
