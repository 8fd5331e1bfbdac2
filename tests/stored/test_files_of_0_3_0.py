"""The key files, policies, receipts and settings files that 0.3.0 wrote or read."""

import shutil
from contextlib import ExitStack

import httpx
import pytest
from deployment import Deployment
from releases import ROOT, read_json
from releases import V0_3_0 as STORED

from ca2a_response import ChannelKey, SigningKey, Trust
from ca2a_response.receipts import InvalidReceipt, lineage, verify_receipt

USER = (STORED / "keys/signing/public-out.pub").read_text().strip()
CONTENTS = {"payload": "a question", "output": "an answer"}
ATTESTED_AT = 1_798_768_693


def verify(name, policy="write-policy", **more):
    trust = Trust.from_policy((STORED / f"policies/{policy}.json").read_bytes())
    receipt = (STORED / f"receipts/{name}.json").read_bytes()
    return verify_receipt(receipt, trust=trust, trusted_issuers=[ROOT.public_key], **more)


@pytest.mark.parametrize(("name", "kind"), [("signing", SigningKey), ("channel", ChannelKey)])
def test_key_files(name, kind):
    secret, public = (STORED / "keys" / name / file for file in ("secret.pem", "public-out.pub"))
    assert kind.parse(secret.read_bytes()).public_key == kind.parse_public_key(public.read_bytes())


def test_receipts_of_two_hops():
    first, second = verify("caller/granting", **CONTENTS), verify("caller/onward", **CONTENTS)
    assert (first.user, first.capability, first.granted_scope) == (USER, "plan", ["read"])
    assert (second.user, second.subject, second.capability) == (USER, first.signer, "read")
    assert lineage([first, second]) == [None, 0]


def test_an_agents_copy_verifies_and_has_no_salts():
    assert verify("agent/granting").request_sha256 == verify("caller/granting").request_sha256
    with pytest.raises(InvalidReceipt) as refusal:
        verify("agent/granting", **CONTENTS)
    assert refusal.value.check == "content"


def test_a_denials_receipt():
    facts = verify("caller/denied", payload="deny")
    assert (facts.outcome, facts.status, facts.code) == ("denied", 402, "PAY")


def test_an_http_requests_receipt():
    records = {path.stem: path.read_bytes() for path in STORED.glob("receipts/contents/*")}
    facts = verify("caller/http", **CONTENTS, **records)
    assert (facts.http_status, len(facts.checked)) == (201, 4)


def test_a_receipt_with_evidence_for_its_signer():
    assert verify("caller/attested", "sev-snp", at=ATTESTED_AT, **CONTENTS).assurance == "hardware"


@pytest.fixture
def site(tmp_path):
    with ExitStack() as stack:
        site = Deployment(tmp_path, stack)
        shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
        site.upstream(str(tmp_path / "app.sock"))
        site.agent = site.start("serve", "--config", "settings/serve.toml")
        yield site


def test_the_settings_of_serve_and_proxy(site):
    proxy = site.start("proxy", site.agent.url, "--config", "settings/proxy.toml")
    http = site.stack.enter_context(httpx.Client(base_url=proxy.url, trust_env=False, timeout=120))
    seen = http.post("/notes", content="a question").json()
    assert (seen["ca2a-user"], len(seen["ca2a-onward"])) == (USER, 64)
    [saved] = site.folder.glob("of-proxy/*.json")
    assert read_json(saved)["salts"].keys() == {"request", "response", "output", "body"}

    cancel = {"jsonrpc": "2.0", "id": 1, "method": "CancelTask", "params": {"id": "1"}}
    erase = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "erase"}}
    for response in http.delete("/notes"), http.post("/", json=cancel), http.post("/", json=erase):
        assert "SCOPE_NOT_PERMITTED" in response.text
    assert "too_large" in http.post("/", content=bytes(1001)).text
    assert http.get(f"{site.agent.url}/about").is_success
    assert http.get(f"{site.agent.url}/ready").is_success
    assert list(site.agent.onward) == ["search"]
