"""Two users under one root, and agents that they can pin."""

from contextlib import contextmanager
from types import SimpleNamespace

from servers import serving

from ca2a_response import Chain, Client, Identity, SigningKey, Trust
from ca2a_response.callee import Callee, Gateway
from ca2a_response.receipts import verify_receipt

ROOT = SigningKey.generate()
CAPABILITIES = ["plan", "search", "read", "pay"]


def new_user():
    key = SigningKey.generate()
    chain = Chain.issue(ROOT, key.public_key, CAPABILITIES)
    return SimpleNamespace(key=key, name=key.public_key, identity=Identity(chain, key))


FIRST, SECOND = new_user(), new_user()


@contextmanager
def _running(kind, function, **settings):
    records, receipts = [], []
    defaults = {"receipts": True, "on_receipt": receipts.append, "on_outcome": records.append}
    app = kind(function, trusted_issuers=[ROOT.public_key], **defaults | settings)
    trust = Trust.pinned_key(app.public_key, signers=[app.signer])
    with serving(app) as url:

        def client(identity=FIRST.identity, kind=Client):
            return kind(url, identity, trust=trust)

        def verify(receipt, **more):
            return verify_receipt(receipt, trust=trust, trusted_issuers=[ROOT.public_key], **more)

        yield SimpleNamespace(
            app=app, url=url, client=client, verify=verify, records=records, receipts=receipts
        )


def agent(handler=lambda task: None, **settings):
    """A callee with receipts: `app`, `url`, `client()`, `verify()`, `records` and `receipts`."""
    if "policy" not in settings:
        settings["capabilities"] = CAPABILITIES
    return _running(Callee, handler, **settings)


def gateway(app, capability="read", **settings):
    """The same for an ASGI app."""
    return _running(Gateway, app, capability=capability, **settings)


def identity_granted(user, scope, **options):
    """What an agent's handler got with this user's grant."""
    tasks = []
    with agent(tasks.append) as planner:
        options = {"grant": scope, "grant_lifetime": 3600, **options}
        planner.client(user.identity).send_sealed_task("plan", **options)
    return tasks[0].identity
