"""The clients of A2A 0.3, which post to a card's top-level `url` whatever else the card says.

Each program takes a URL, the path of a card and a message, and prints the JSON-RPC response.
"""

import json
import os
import subprocess
import uuid

import pytest
from http_app import App
from parties import HERE, LANGUAGES, PATIENCE, program, running
from relay import relaying
from servers import serving

CARD_PATH = "/.well-known/agent-card.json"
OLD_SDK = HERE.parents[1] / "build/a2a-0.3"

pytestmark = pytest.mark.parametrize("language", LANGUAGES)


def card_at(url):
    card = json.loads((HERE / "card.json").read_text())
    del card["supportedInterfaces"]
    return card | {"url": url, "protocolVersion": "0.3.0", "preferredTransport": "JSONRPC"}


def send(language, url, *texts, card_path=CARD_PATH, **fields):
    parts = [{"kind": "text", "text": text} for text in texts]
    message = {"kind": "message", "messageId": uuid.uuid4().hex, "role": "user", "parts": parts}
    command = [*program("client_0_3", language), url, card_path, json.dumps(message | fields)]
    variables = os.environ | {"PYTHONPATH": str(OLD_SDK)}
    return subprocess.run(command, env=variables, capture_output=True, timeout=PATIENCE)


def test_a_public_card_gets_no_message_in_the_clear(parties, language):
    app = App()
    with relaying() as relay:
        card = card_at(f"{relay.url}/rpc")
        with serving(parties.gateway(app, public_card=card)) as relay.target:
            assert send(language, relay.url, "a secret").returncode != 0
        assert relay.count(f"GET {CARD_PATH} ") == 1
        assert not relay.saw("a secret")

        # The agent's own card would have got one.
        app.card = json.dumps(card).encode()
        with serving(app) as relay.target:
            send(language, relay.url, "a secret")
        assert relay.saw("a secret")


def test_a_card_at_any_path_leads_through_the_proxy(parties, language):
    app = App()
    gateway = parties.gateway(app)
    with serving(gateway) as url, relaying(url) as relay:
        app.card = json.dumps(card_at(f"{relay.url}/rpc")).encode()
        with running(parties.proxy_command(relay.url, gateway.public_key)) as proxy:
            send(language, proxy.url, "a secret", card_path="/about/me")
    assert not relay.saw("a secret")
    assert app.targets == ["/about/me", "/rpc"]


def test_two_users_have_two_conversations(start, parties, language):
    agent, name = start.agent("python", ""), f"chat-{language}"
    # The agent's own card has no interface for this version, though it answers it.
    directory = App()
    with serving(directory) as url:
        for user in "first", "second":
            proxy = start.proxy(agent.relay.url, agent.key, user)
            directory.card = json.dumps(card_at(f"{proxy.url}/inner-rpc")).encode()
            result = send(language, url, "note", user, contextId=name)
            assert result.returncode == 0, result.stderr
            task = json.loads(result.stdout)["result"]
            _, *memory = task["artifacts"][0]["parts"]
            assert (task["contextId"], [part["text"] for part in memory]) == (name, [user])
