"""Who may use the server."""

import hmac
import ipaddress
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Self

from starlette.exceptions import HTTPException

from sentcnn.errors import InputError

KEY_VARIABLE = "SENTCNN_API_KEY"

_REMEDY = f"start the server with a key in {KEY_VARIABLE}, or with --no-api-key"


@dataclass(frozen=True)
class Access:
    """Those who have `key`, if there is one; or `anyone`; or else this machine's own programs."""

    key: str | None = field(default=None, repr=False)
    anyone: bool = False

    def __post_init__(self) -> None:
        if self.key is not None and not re.fullmatch(r"[!-~]+( +[!-~]+)*", self.key):
            raise InputError(
                "The API key is not text that a header can carry. Use ASCII letters, digits and "
                "punctuation, as `openssl rand -hex 32` gives."
            )

    @classmethod
    def from_environment(cls, anyone: bool = False) -> Self:
        key = os.environ.get(KEY_VARIABLE, "").strip() or None
        if key and anyone:
            raise InputError(f"{KEY_VARIABLE} is set, but --no-api-key is given. Choose one.")
        return cls(key, anyone)

    @property
    def local(self) -> bool:
        return self.key is None and not self.anyone

    def check_address(self, address: str) -> None:
        """Refuse to listen where other machines could connect, unless they are provided for."""
        if self.local and not ipaddress.ip_address(address).is_loopback:
            raise InputError(
                f"Other machines can reach {address}, so it needs an API key. Put one in the "
                f"environment variable {KEY_VARIABLE}, or give --no-api-key to let anyone in."
            )

    def check_request(self, headers: Mapping[bytes, bytes], public: bool) -> None:
        """Refuse a request that may not be answered. A `public` route says nothing of the model."""
        if self.local:
            _check_local(headers, public)
        elif self.key is not None and not public:
            _check_key(headers, self.key.encode())


def _check_key(headers: Mapping[bytes, bytes], key: bytes) -> None:
    scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
    offered = [
        headers.get(b"x-api-key", b""),
        token.strip() if scheme.lower() == b"bearer" else b"",
    ]
    if not any(hmac.compare_digest(one, key) for one in offered):
        fault = "The API key is wrong" if any(offered) else "This server needs an API key"
        raise HTTPException(
            401,
            f'{fault}. Send the header "Authorization: Bearer KEY".',
            {"WWW-Authenticate": "Bearer"},
        )


def _check_local(headers: Mapping[bytes, bytes], public: bool) -> None:
    """Listening on loopback keeps out other machines, but not the web pages open on this one.

    A page can point its own host name at 127.0.0.1 and then read the answers, or post blind.
    """
    if not _is_local_name(headers.get(b"host", b"localhost")[:300]):
        raise HTTPException(
            403,
            "The Host header is not localhost or an IP address. To serve under another name, as "
            f"behind a proxy, {_REMEDY}.",
        )
    if not public and headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site"):
        raise HTTPException(403, f"Another site's page sent this request. To allow it, {_REMEDY}.")


@lru_cache(maxsize=16)
def _is_local_name(host: bytes) -> bool:
    """Whether no one else's name server can decide where this host is."""
    name = re.sub(r":\d*$", "", host.decode("latin-1")).lower().removesuffix(".")
    try:
        ipaddress.ip_address(name.strip("[]"))
    except ValueError:
        return name.rpartition(".")[2] == "localhost"
    return True
