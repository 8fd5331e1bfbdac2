"""The origins that an httpx client reaches without a seal, such as an OAuth issuer."""

from collections.abc import Iterable
from types import ModuleType
from typing import Any

from .. import _native
from .._arguments import as_list
from .._constants import DEFAULT_TIMEOUT
from .._errors import LostReply
from .base import BaseClient

# In a request's extensions, which both libraries copy to the request that follows its redirect.
_WAS_UNSEALED = "unsealed_by_ca2a"


class OtherOrigins:
    def __init__(
        self, library: ModuleType, client: BaseClient[Any], origins: Iterable[str]
    ) -> None:
        self._library = library
        self._origins = {
            _native.other_origin(client._base_url, origin)
            for origin in as_list("other_origins", "origins", origins)
        }
        kind = library.AsyncHTTPTransport if client._is_async else library.HTTPTransport
        self.transport = kind(verify=client._ssl_context or True, proxy=client._proxy)

    def has(self, url: Any) -> bool:
        url = self._library.URL(url)
        return f"{url.scheme}://{url.netloc.decode()}" in self._origins

    def takes(self, request: Any) -> bool:
        """Whether `request` leaves unsealed. No redirect leads from one side to the other."""
        # An option of a sealed call, or the mark of the app's redirect.
        is_for_agent = any(key.startswith("ca2a_") for key in request.extensions)
        if self.has(request.url) and not is_for_agent:
            return True
        if _WAS_UNSEALED in request.extensions:
            sentence = "another origin redirected the request to one that other_origins lacks"
            # That origin has had the request, so it is not safe to send again.
            raise LostReply(sentence, "redirect_failed")
        return False

    def build_request(self, method: str, url: Any, *, timeout: Any = None, **parts: Any) -> Any:
        """A request with none of the client's headers and parameters, which are the agent's."""
        request = self._library.Request(method, url, **parts)
        if isinstance(timeout, int | float | tuple | self._library.Timeout):
            request.extensions.setdefault("timeout", self._library.Timeout(timeout).as_dict())
        return request

    def own_auth(self, auth: object) -> object:
        return None if auth is self._library.USE_CLIENT_DEFAULT else auth

    def prepare(self, request: Any) -> Any:
        request.extensions[_WAS_UNSEALED] = True
        # The client's jar does not tell ports apart, and sends some cookies to every host.
        request.headers.pop("cookie", None)
        # The client has no timeout of its own by default, since each sealed call has one.
        chosen = request.extensions.get("timeout", {})
        limits = self._library.Timeout(DEFAULT_TIMEOUT).as_dict()
        request.extensions["timeout"] = {key: chosen.get(key) or limits[key] for key in limits}
        return request

    def without_cookies(self, response: Any) -> Any:
        response.headers.pop("set-cookie", None)
        return response
