"""The connections from `serve` to its upstream."""

import httpx
import pytest
from deployment import Echo, free_port, get
from parties import PATIENCE
from servers import outcome_of

KEPT = 'upstream-idle-timeout = "10m"'


@pytest.mark.parametrize("is_unix", [False, True])
def test_requests_share_one(site, is_unix):
    upstream = site.upstream(str(site.folder / "app.sock")) if is_unix else site.upstream()
    http = site.http(site.serve(upstream.url, KEPT))
    assert [http.post("/", content=text).json()["body"] for text in "abc"] == list("abc")
    assert upstream.connections == 1


def test_none_is_kept_if_the_operator_says_so(site):
    upstream = site.upstream()
    http = site.http(site.serve(upstream.url, "upstream-idle-timeout = 0"))
    assert all(http.get("/").is_success for _ in range(3))
    assert upstream.connections == 3


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_a_request_is_not_sent_again_when_a_kept_one_breaks(site, method):
    upstream = site.upstream()
    http = site.http(site.serve(upstream.url, KEPT))
    http.get("/first")
    denial = outcome_of(http.request, method, "/hang-up")
    assert (denial.code, denial.execution) == ("UPSTREAM_FAILED", "unknown")
    assert http.get("/last").is_success
    assert upstream.paths == ["/first", "/hang-up", "/last"]


@pytest.mark.parametrize("is_unix", [False, True])
def test_a_request_that_got_no_connection_never_started(site, is_unix):
    url = f"unix:{site.folder}/missing.sock" if is_unix else f"http://127.0.0.1:{free_port()}"
    agent = site.serve(url, 'receipts = "receipts"')
    response = get(site.proxy(agent, "--receipts", "receipts").url)
    assert (response.status_code, response.headers["ca2a-execution"]) == (502, "not_started")
    assert "x-should-retry" not in response.headers
    assert list((site.folder / "receipts").iterdir()) == []


class Careless(Echo):
    """It answers without reading a body, and so takes that for the next request."""

    def do_POST(self):
        self.headers.replace_header("content-length", "0")
        self.do_GET()


@pytest.mark.parametrize("is_public", [True, False])
@pytest.mark.parametrize("line", ["GET /forged HTTP/1.1", "\r\nGET /forged"])
def test_a_body_never_becomes_a_request_of_its_own(site, is_public, line):
    upstream = site.upstream(handler=Careless)
    agent = site.serve(upstream.url, f'{KEPT}\npublic-path = "/open"')
    http, body = site.http(agent), f"{line}\r\nca2a-user: forged\r\n\r\n"
    with httpx.Client(base_url=agent.url, trust_env=False, timeout=PATIENCE) as stranger:
        assert (stranger if is_public else http).post("/open", content=body).is_success
    assert http.get("/next").json()["ca2a-user"] == site.keys["alice"].public_key
    assert (upstream.paths, upstream.connections) == (["/open", "/next"], 2)


def test_no_number_of_headers_displaces_ours(site):
    upstream = site.upstream()
    http = site.http(site.serve(upstream.url))
    for count in 24_568, 24_600:
        assert outcome_of(http.get, "/", headers=[("a", "")] * count).code == "BAD_REQUEST"
    assert upstream.paths == []


def test_a_transfer_coding_that_we_would_hide_is_refused(site):
    class Coded(Echo):
        def do_GET(self):
            self.wfile.write(
                b"HTTP/1.1 200 OK\r\nTransfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n"
            )

    http = site.http(site.serve(site.upstream(handler=Coded).url))
    assert outcome_of(http.get, "/").code == "UPSTREAM_FAILED"
