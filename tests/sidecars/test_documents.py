"""What could lead a client past `proxy`: a compressed card, and the end of a login."""

import base64
import gzip
import json
import zlib
from urllib.parse import parse_qsl, urlsplit

import httpx
import pytest
from deployment import Echo, get

CARD = json.dumps(
    {"supportedInterfaces": [{"url": "https://agent.example/rpc", "protocolBinding": "JSONRPC"}]}
).encode()


def stored_brotli(data):
    """One block that is not compressed, and then the last one, which is empty."""
    return ((len(data) - 1) << 4 | 1 << 20).to_bytes(3, "little") + data + b"\x03"


def stored_zstd(data):
    return (
        b"\x28\xb5\x2f\xfd\x20"
        + bytes([len(data)])
        + (len(data) << 3 | 1).to_bytes(3, "little")
        + data
    )


CODINGS = {
    "gzip": gzip.compress,
    "deflate": zlib.compress,
    "DEFLATE": lambda data: zlib.compress(data, wbits=-15),
    "br": stored_brotli,
    "zstd": stored_zstd,
    "deflate, gzip": lambda data: gzip.compress(zlib.compress(data)),
    "utf-8": bytes,
}


class Told(Echo):
    """The query has the status, the body and the other headers. The body leaves in two pieces."""

    def do_GET(self):
        headers = dict(parse_qsl(urlsplit(self.path).query))
        body = base64.b16decode(headers.pop("body", ""))
        self.send_response(int(headers.pop("status", 200)))
        for name, value in (headers | {"content-length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[:20])
        self.wfile.write(body[20:])


@pytest.fixture
def proxy(site):
    return site.proxy(site.serve(site.upstream(handler=Told).url))


def compressed(proxy, coding, plain):
    query = {"content-encoding": coding, "body": CODINGS[coding](plain).hex().upper()}
    return get(f"{proxy.url}/any", params=query)


def test_a_card_is_rewritten_however_it_is_compressed(proxy):
    for coding in CODINGS:
        response = compressed(proxy, coding, CARD)
        assert response.json()["supportedInterfaces"][0]["url"] == f"{proxy.url}/rpc", coding
        assert "content-encoding" not in response.headers


def test_another_compressed_body_passes_unchanged(proxy):
    for plain in b'{"a": 1}', b"text", b"{" + b" " * (4 << 20):
        response = compressed(proxy, "gzip", plain)
        assert (response.content, response.headers["content-encoding"]) == (plain, "gzip")


def test_a_brotli_window_that_http_does_not_have_is_not_decoded(proxy):
    window_of_30_bits = 0x11 | 30 << 8
    start = (window_of_30_bits | (len(CARD) - 1) << 17 | 1 << 33).to_bytes(5, "little")
    query = {"content-encoding": "br", "body": (start + CARD + b"\x03").hex().upper()}
    with httpx.stream("GET", f"{proxy.url}/any", params=query, trust_env=False) as response:
        assert response.headers["content-encoding"] == "br"


def test_a_cards_own_issuer_is_at_the_proxy(site):
    agent = site.serve(site.upstream(handler=Told).url)
    proxy = site.proxy(agent)

    def schemes(own):
        flow = {"tokenUrl": f"{own}/token", "refreshUrl": "https://issuer.example/refresh"}
        return {"login": {"flows": {"clientCredentials": flow}}}

    card = json.loads(CARD)
    card["supportedInterfaces"].append({"url": "https://issuer.example", "protocolBinding": "GRPC"})
    for own in agent.url, card["supportedInterfaces"][0]["url"].removesuffix("/rpc"):
        card["securitySchemes"] = schemes(own)
        response = compressed(proxy, "utf-8", json.dumps(card).encode())
        assert response.json()["securitySchemes"] == schemes(proxy.url)


def test_only_a_card_is_rewritten_at_a_path_that_other_apps_have(proxy):
    def fetched(body):
        return get(f"{proxy.url}/v1/card", params={"body": body.hex().upper()})

    for other in b'[{"last4": "4242"}]', b'{"url": "https://a.example/", "signatures": []}':
        assert fetched(other).content == other
    assert fetched(CARD).json()["supportedInterfaces"][0]["url"] == f"{proxy.url}/rpc"


def test_a_login_may_end_only_where_its_client_asked(proxy):
    def is_followed(status, location):
        return "location" in get(proxy.url, params={"status": status, "location": location}).headers

    callback = "http://localhost:3030/callback"
    assert not is_followed(302, f"{callback}?code=1")
    get(f"{proxy.url}/authorize", params={"response_type": "code", "redirect_uri": callback})
    assert is_followed(302, f"{callback}?code=1")
    assert not is_followed(307, f"{callback}?code=1")
    assert not is_followed(302, f"{callback}.example?code=1")
