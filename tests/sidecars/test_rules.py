"""Rules, refused users and rates, as `serve` applies them. The core's tests have every spelling."""

import httpx
import pytest
from http_app import App
from parties import PATIENCE
from servers import outcome_of, serving

from ca2a_response import Denied
from ca2a_response.callee import Gateway

RULES = """
[[rule]]
path = "/admin"
capability = "admin"

[[rule]]
method = "DELETE"
capability = "admin"

[[rule]]
a2a-method = "CancelTask"
capability = "admin"

[[rule]]
mcp-tool = "erase"
capability = "admin"
"""


def further_capability(request):
    is_guarded = (
        f"{request.path}/".startswith("/admin/")
        or request.method == "DELETE"
        or request.a2a_method == "CancelTask"
        or request.mcp_tool == "erase"
    )
    return "admin" if is_guarded else None


def tool(name):
    return b'{"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": {"name": "%b"}}' % name


REQUESTS = {
    ("GET", "/administrator", b""): None,
    ("POST", "/", tool(b"list")): None,
    ("POST", "/", b'{"method": "GetTask"}'): None,
    ("GET", "/Admin//users", b""): "SCOPE_NOT_PERMITTED",
    ("DELETE", "/a", b""): "SCOPE_NOT_PERMITTED",
    ("POST", "/", b'{"method": "tasks/cancel"}'): "SCOPE_NOT_PERMITTED",
    ("POST", "/v1/tasks/7:cancel", b""): "SCOPE_NOT_PERMITTED",
    ("POST", "/", b"[%b, %b]" % (tool(b"list"), tool(b"erase"))): "SCOPE_NOT_PERMITTED",
    ("POST", "/", tool(b"erase") + b" and more"): "AMBIGUOUS_REQUEST",
    ("GET", "/a%2Fb", b""): "AMBIGUOUS_REQUEST",
    ("GET", "/admin%0A", b""): "AMBIGUOUS_REQUEST",
    ("POST", "/a?_method=DELETE", b""): "AMBIGUOUS_REQUEST",
}


def codes(http):
    outcomes = (outcome_of(http.request, *line, content=body) for *line, body in REQUESTS)
    return [getattr(outcome, "code", None) for outcome in outcomes]


def test_the_rules_and_a_librarys_function_see_a_request_alike(site):
    agent = site.serve(site.upstream().url, RULES)
    guards = {"capabilities": ["admin"], "further_capability": further_capability}
    gateway = Gateway(App(), capability="agent", trusted_issuers=[site.root.public_key], **guards)
    with serving(gateway) as gateway.url:
        for each, key in (agent, agent.channel_key), (gateway, gateway.public_key):
            assert codes(site.http(each, keys=[key])) == list(REQUESTS.values())
            assert set(codes(site.http(each, "admin", keys=[key]))) == {None, "AMBIGUOUS_REQUEST"}


def test_a_guarded_tool_is_a_json_rpc_error_through_the_proxy(site):
    upstream = site.upstream()
    proxy = site.proxy(site.serve(upstream.url, RULES))
    answer = httpx.post(proxy.url, content=tool(b"erase"), trust_env=False, timeout=PATIENCE).json()
    assert (answer["id"], answer["error"]["data"]["execution"]) == (7, "not_started")
    assert upstream.paths == []


def test_a_refused_user_never_reaches_the_upstream(site):
    upstream = site.upstream()
    agent = site.serve(upstream.url, 'refuse-user = ["bob.pub"]')
    with pytest.raises(Denied) as caught:
        site.http(agent, "bob").get("/")
    assert (caught.value.code, caught.value.execution) == ("USER_NOT_SERVED", "not_started")
    assert site.http(agent, "alice").get("/").is_success
    assert len(upstream.paths) == 1


def test_past_its_rate_a_users_call_never_starts(site):
    upstream = site.upstream()
    agent = site.serve(upstream.url, 'rate = "2/d"')
    proxy = site.proxy(agent)
    with httpx.Client(trust_env=False, timeout=PATIENCE) as http:
        *served, refused = (http.post(proxy.url) for _ in range(3))
    assert [response.status_code for response in served] == [200, 200]
    assert (refused.status_code, refused.headers["ca2a-execution"]) == (429, "not_started")
    assert refused.json()["code"] == "RATE_LIMITED"
    assert site.http(agent, "bob").get("/").is_success
    assert len(upstream.paths) == 3


def test_a_refusal_on_the_command_line_adds_to_those_in_the_file(site):
    site.configure(site.upstream().url, 'refuse-user = ["bob.pub"]')
    agent = site.start("serve", "--config", "agent.toml", "--refuse-user", "alice.pub")
    for user in "alice", "bob":
        assert outcome_of(site.http(agent, user).get, "/").code == "USER_NOT_SERVED"
    assert site.http(agent, "admin").get("/").is_success
