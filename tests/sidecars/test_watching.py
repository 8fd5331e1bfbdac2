"""The port for metrics, liveness and readiness."""

import re
import time
from concurrent.futures import ThreadPoolExecutor

from deployment import free_port, get
from servers import eventually, outcome_of

from ca2a_response.revocation import Snapshot

WATCHED = "metrics-port = 0\n"


def statuses(sidecar):
    """Of liveness, of readiness, and of the health path on the agent's own port."""
    base = sidecar.metrics_url.removesuffix("/metrics")
    urls = f"{base}/livez", f"{base}/readyz", f"{sidecar.url}/healthz"
    return [get(url).status_code for url in urls]


def samples(sidecar):
    return dict(re.findall(r"^(ca2a_.*) (\S+)$", get(sidecar.metrics_url).text, re.MULTILINE))


def test_readiness_follows_the_upstream(site):
    port = free_port()
    agent = site.serve(f"http://127.0.0.1:{port}", WATCHED)
    assert statuses(agent) == [200, 503, 503]
    upstream = site.upstream(("127.0.0.1", port))
    assert statuses(agent) == [200, 200, 200]
    assert upstream.paths == []


def test_a_stale_snapshot_is_not_ready(site):
    site.write("revoked.json", Snapshot(as_of=int(time.time()) - 3600).to_json())
    settings = 'revocations = "revoked.json"\nmax-revocation-staleness = "15m"'
    agent = site.serve(site.upstream().url, WATCHED + settings)
    assert statuses(agent) == [200, 503, 503]
    site.run("revoke", "--refresh", "--revocations", "revoked.json")
    assert statuses(agent) == [200, 200, 200]


def test_a_process_that_drains_is_alive_and_not_ready(site):
    upstream = site.upstream()
    agent = site.serve(upstream.url, WATCHED + 'drain-timeout = "2m"')
    base = agent.metrics_url.removesuffix("/metrics")
    with ThreadPoolExecutor() as pool:
        running = pool.submit(site.http(agent).get, "/wait")
        eventually(lambda: upstream.paths)
        agent.process.terminate()
        eventually(lambda: get(f"{base}/readyz").status_code == 503)
        assert get(f"{base}/livez").status_code == 200
        upstream.may_go_on.set()
        assert running.result().is_success


def test_metrics_count_calls_and_name_nothing_of_them(site):
    agent = site.serve(site.upstream().url, WATCHED)
    proxy = site.proxy(agent, "--metrics-port=0")
    for number in range(3):
        get(f"{proxy.url}/private-{number}")
        outcome_of(site.http(agent, capability=f"private-{number}").get, "/")
    get(f"{proxy.url}/hang-up")

    of_agent, of_proxy = samples(agent), samples(proxy)
    deliveries = {name: count for name, count in of_agent.items() if "deliveries" in name}
    assert deliveries == {
        'ca2a_deliveries_total{outcome="accepted",stage="",code=""}': "3",
        'ca2a_deliveries_total{outcome="denied",stage="admission",code="SCOPE_NOT_PERMITTED"}': "3",
        'ca2a_deliveries_total{outcome="denied",stage="handler",code=""}': "1",
    }
    assert of_agent['ca2a_upstream_responses_total{class="2xx"}'] == "3"
    assert of_agent["ca2a_delivery_duration_seconds_count"] == "7"
    assert of_proxy['ca2a_calls_total{agent="",outcome="accepted",reason=""}'] == "3"
    assert of_proxy['ca2a_calls_total{agent="",outcome="denied",reason=""}'] == "1"
    assert not re.search("private|[0-9a-f]{32}", str([of_agent, of_proxy]))
    assert get(f"{agent.url}/metrics").status_code == 404


def test_a_second_signal_ends_the_drain(site):
    upstream = site.upstream()
    agent = site.serve(upstream.url, WATCHED + 'drain-timeout = "1h"')
    with ThreadPoolExecutor() as pool:
        running = pool.submit(outcome_of, site.http(agent).get, "/wait")
        eventually(lambda: upstream.paths)
        agent.process.terminate()
        eventually(lambda: get(agent.metrics_url.replace("/metrics", "/readyz")).status_code == 503)
        agent.process.terminate()
        assert (agent.process.wait(), running.result().outcome) == (1, "lost")
