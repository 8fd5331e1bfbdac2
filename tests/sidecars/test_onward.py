"""An upstream that calls other agents for its users, through `serve`."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import pytest
from deployment import free_port, get
from servers import eventually

ONWARD = (
    '[onward.search]\nport = 0\nurl = "{}"\ncapability = "search"\npolicy = "search-policy.json"\n'
)


@pytest.fixture
def search(site):
    upstream = site.upstream()
    agent = site.serve(upstream.url, 'receipts = "of-search"', capability="search")
    agent.paths = upstream.paths
    return agent


def orchestrator(site, search, more=""):
    site.app = site.upstream()
    return site.serve(site.app.url, ONWARD.format(search.url) + more)


def header_of(site, agent, user="alice", **options):
    return site.http(agent, user, **options).get("/").json()["ca2a-onward"]


def call_onward(agent, *headers):
    return get(agent.onward["search"], headers=[("ca2a-onward", each) for each in headers])


def assert_refused(response):
    assert (response.status_code, response.headers["ca2a-execution"]) == (403, "not_started")


def test_each_header_makes_its_own_users_call(site, search):
    agent = orchestrator(site, search)
    headers = {user: header_of(site, agent, user, grant=["search"]) for user in ("alice", "bob")}
    for user, header in headers.items():
        seen = call_onward(agent, header).json()
        assert (seen["ca2a-user"], seen["ca2a-subject"]) == (
            site.keys[user].public_key,
            agent.signer,
        )
        assert header not in json.dumps(seen) + agent.log() + search.log()
    assert_refused(call_onward(agent, *headers.values()))


def test_without_the_header_no_grant_is_used(site, search):
    agent = orchestrator(site, search)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(site.http(agent, grant=["search"]).get, "/wait")
        eventually(lambda: site.app.paths)
        assert_refused(call_onward(agent))
        site.app.may_go_on.set()
        assert running.result().is_success
    assert search.paths == []


def test_an_identity_of_its_own_serves_only_calls_without_the_header(site, search):
    agent = orchestrator(site, search, 'key = "bob.pem"\nchain = "bob.json"')
    assert call_onward(agent).json()["ca2a-user"] == site.keys["bob"].public_key
    for header in header_of(site, agent), "00" * 32, "":
        assert_refused(call_onward(agent, header))
    assert len(search.paths) == 1


def test_a_caller_cannot_bring_a_header_of_its_own(site, search):
    agent = orchestrator(site, search)
    stolen = header_of(site, agent, grant=["search"])
    seen = site.http(agent, "bob").get("/", headers={"ca2a-onward": stolen}).json()
    assert seen["ca2a-onward"] == "none"


def test_a_strangers_request_has_the_header_of_no_grant(site, search):
    agent = site.serve(site.upstream().url, 'public-path = "/open"\n' + ONWARD.format(search.url))
    assert get(f"{agent.url}/open").json()["ca2a-onward"] == "none"


def test_a_grant_is_neither_widened_nor_outlived(site, search):
    agent = orchestrator(site, search)
    narrow = call_onward(agent, header_of(site, agent, grant=["plan"]))
    assert (narrow.status_code, narrow.json()["code"]) == (403, "SCOPE_NOT_PERMITTED")
    brief = header_of(site, agent, grant=["search"], grant_lifetime=5)
    eventually(lambda: "names no grant" in call_onward(agent, brief).text)


def test_a_proxy_of_its_own_refuses_the_header(site):
    upstream = site.upstream()
    proxy = site.proxy(site.serve(upstream.url))
    assert_refused(get(proxy.url, headers={"ca2a-onward": "00" * 32}))
    assert upstream.paths == []


def test_the_last_tasks_of_a_shutdown_can_still_call_onward(site, search):
    agent = orchestrator(site, search)
    header = header_of(site, agent, grant=["search"])
    with ThreadPoolExecutor() as pool:
        running = pool.submit(site.http(agent).get, "/wait")
        eventually(lambda: "/wait" in site.app.paths)
        agent.process.terminate()
        with pytest.raises(httpx.ConnectError):
            eventually(lambda: not is_answering(agent.url))
        assert call_onward(agent, header).is_success
        site.app.may_go_on.set()
        assert running.result().is_success


def is_answering(url):
    with suppress(httpx.ReadError, httpx.RemoteProtocolError):
        get(url)
    return True


def test_the_java_agent_calls_onward_for_two_users_with_receipts(site, search):
    example, port, onward = site.repository / "examples/java", free_port(), free_port()
    java = ["java", example / "Orchestrator.java", str(port), f"http://127.0.0.1:{onward}"]
    site.stack.callback(site.stack.enter_context(subprocess.Popen(java)).kill)
    settings = (example / "serve.toml").read_text().replace("https://search.example", search.url)
    site.write("java.toml", settings.replace("9000", str(port)).replace("8101", str(onward)))
    agent = site.start("serve", "--config", "java.toml", "--port=0")
    eventually(lambda: get(f"{agent.url}/healthz").is_success)

    users = {name: site.keys[name].public_key for name in ("alice", "bob")}
    for name, key in users.items():
        http = site.http(agent, name, "plan", grant=["search"], receipt=True)
        seen = http.post("/plan", content=f"for {name}").json()
        assert (seen["ca2a-user"], seen["body"]) == (key, f"for {name}")
    assert site.http(agent, capability="plan").post("/plan").status_code == 403
    agent.process.terminate()
    agent.process.wait()

    pin = {"version": 1, "trust": "pinned_key", "keys": [agent.channel_key]}
    site.write("plan-policy.json", json.dumps(pin | {"signers": [agent.signer]}))
    policies = "--policy=plan-policy.json", "--policy=search-policy.json"
    audit = site.run("verify-receipt", *policies, "--trusted-issuer=root.pub", "--json", "receipts")
    calls = json.loads(audit)["calls"]
    hops = [(calls[call["parent"]], call) for call in calls if call["parent"] is not None]
    assert sorted(
        (first["user"], second["user"], second["capability"]) for first, second in hops
    ) == sorted((key, key, "search") for key in users.values())
