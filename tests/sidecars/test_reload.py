"""SIGHUP, and the files that a sidecar follows without one."""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import httpx
import pytest
from deployment import get, reload
from parties import PATIENCE
from servers import eventually, outcome_of

from ca2a_response import ChannelKey

RELOADED = "reloaded the settings"
GUARD = '[[rule]]\npath = "/admin"\ncapability = "admin"\n'
KEYED = 'channel-key = "agent.pem"\nstore = "memory"\n'


def new_key(site):
    key = ChannelKey.generate()
    site.write("agent.pem", key.to_pem())
    return key.public_key


def test_new_rules_hold_and_a_running_call_goes_on(site):
    upstream = site.upstream()
    agent = site.serve(upstream.url)
    http = site.http(agent)
    assert http.get("/admin").is_success
    with ThreadPoolExecutor() as pool:
        running = pool.submit(http.get, "/wait")
        eventually(lambda: "/wait" in upstream.paths)
        site.configure(upstream.url, GUARD)
        assert reload(agent) == RELOADED
        assert outcome_of(http.get, "/admin").code == "SCOPE_NOT_PERMITTED"
        upstream.may_go_on.set()
        assert running.result().is_success


def test_no_call_is_dropped_while_both_sidecars_reload_and_the_key_changes(site):
    upstream, keys = site.upstream(), [ChannelKey.generate() for _ in range(4)]
    site.write("agent.pem", keys[0].to_pem())
    agent = site.serve(upstream.url, KEYED + 'upstream-idle-timeout = "10m"')
    pins = ", ".join(f'"{key.public_key}"' for key in keys)
    site.write("agent-policy.json", f'{{"version": 1, "trust": "pinned_key", "keys": [{pins}]}}')
    proxy, is_over, numbers = site.proxy(agent), Event(), itertools.count()

    def call_on():
        with httpx.Client(trust_env=False, timeout=PATIENCE) as http:
            while not is_over.is_set():
                http.post(f"{proxy.url}/{next(numbers)}").raise_for_status()

    with ThreadPoolExecutor() as pool:
        callers = [pool.submit(call_on) for _ in range(4)]
        try:
            for key in keys[1:]:
                site.write("agent.pem", key.to_pem())
                for sidecar in agent, proxy:
                    enough = len(upstream.paths) + 8
                    assert reload(sidecar) == RELOADED
                    eventually(
                        lambda enough=enough: len(upstream.paths) > enough or callers[0].done()
                    )
        finally:
            is_over.set()
        for caller in callers:
            caller.result()
    assert sorted(upstream.paths) == sorted(f"/{number}" for number in range(next(numbers)))
    assert get(proxy.url).headers["ca2a-peer-key"] == keys[-1].public_key


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ("colour = 1", "line 8: serve has no key `colour`"),
        ('refuse-user = "missing.pub"', "missing.pub: no such file"),
        ('health-path = "healthz"', "one exact path"),
        ('public-path = "/healthz"', "would hide the gateway's own health check"),
        ('host = "localhost"', "--host can change only with a restart"),
        ("payload-budget = 1_000_000", "the payload budget can change only with a restart"),
        ('[onward.a]\nurl = "http://a"\ncapability = "a"\nunattested = true', "onward agents"),
    ],
)
def test_bad_settings_change_nothing(site, more, cause):
    upstream, old_key = site.upstream(), new_key(site)
    agent = site.serve(upstream.url, KEYED + GUARD)
    new_key(site)
    site.configure(upstream.url, KEYED + more)
    result = reload(agent)
    assert result.startswith("the old settings stay")
    assert cause in result
    http = site.http(agent, keys=[old_key])
    assert http.get("/").is_success
    assert outcome_of(http.get, "/admin").code == "SCOPE_NOT_PERMITTED"


def test_a_key_cannot_be_dropped_without_a_restart(site):
    upstream, _ = site.upstream(), new_key(site)
    agent = site.serve(upstream.url, KEYED)
    site.configure(upstream.url, 'store = "memory"')
    assert "whether there is a --channel-key can change only with a restart" in reload(agent)


def test_a_renewed_certificate_is_presented(site):
    old_roots = site.certificates()
    agent = site.serve(site.upstream().url, 'tls-cert = "trusted.pem"')
    new_roots = site.certificates()
    assert outcome_of(site.http(agent, tls=new_roots).get, "/").reason == "connection_failed"
    assert reload(agent) == RELOADED
    assert site.http(agent, tls=new_roots).get("/").is_success
    assert outcome_of(site.http(agent, tls=old_roots).get, "/").reason == "connection_failed"


def test_a_proxy_takes_a_new_policy(site):
    agent = site.serve(site.upstream().url)
    proxy = site.proxy(agent)
    assert get(proxy.url).is_success
    other = ChannelKey.generate().public_key
    site.write("agent-policy.json", f'{{"version": 1, "trust": "pinned_key", "keys": ["{other}"]}}')
    assert reload(proxy) == RELOADED
    assert get(proxy.url).json()["reason"] == "untrusted_peer"


def test_a_proxy_still_refuses_a_repeat_after_a_reload(site):
    upstream = site.upstream()
    proxy = site.proxy(site.serve(upstream.url))
    for _ in range(2):
        response = httpx.post(f"{proxy.url}/hang-up", trust_env=False, timeout=PATIENCE)
        assert response.status_code == 424
        assert reload(proxy) == RELOADED
    assert upstream.paths == ["/hang-up"]


def test_a_proxy_follows_its_chain_without_a_signal_and_keeps_the_last_good_one(site):
    site.issue("alice", not_after=int(time.time()) - 3600)
    proxy = site.proxy(site.serve(site.upstream().url), "--metrics-port=0")
    readiness = proxy.metrics_url.replace("/metrics", "/readyz")
    assert (get(proxy.url).json()["reason"], get(readiness).status_code) == ("invalid_chain", 503)
    site.issue("alice", credential_id="renewed")
    assert "renewed" in get(proxy.url).json()["ca2a-chain"]
    assert get(readiness).status_code == 200
    site.write("alice.json", '{"chain": [')
    assert all(get(proxy.url).is_success for _ in range(2))
    assert proxy.log().count("the old key and chain stay") == 1


@pytest.mark.parametrize("terms", [{"not_after": 1}, {"not_before": 4_000_000_000}])
def test_a_chain_that_does_not_hold_now_replaces_none_that_does(site, terms):
    proxy = site.proxy(site.serve(site.upstream().url))
    site.issue("alice", **terms)
    assert "has ended, or has not begun" in reload(proxy)
    assert get(proxy.url).is_success


def test_a_chain_is_followed_after_its_key_was_deleted(site):
    proxy = site.proxy(site.serve(site.upstream().url))
    (site.folder / "alice.pem").unlink()
    site.issue("alice", credential_id="renewed")
    assert "renewed" in get(proxy.url).json()["ca2a-chain"]
