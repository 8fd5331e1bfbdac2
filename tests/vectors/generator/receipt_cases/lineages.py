"""Cases for lineages. Every receipt in them verifies."""

from chains import ROOT_KEY, credential
from encoding import pack
from independent import audit
from independent.audit import UNPROVEN

from .case import confirm
from .parties import (
    AGENT,
    CALL,
    CHAIN,
    GRANT,
    OTHER_CHAIN,
    OTHER_USER_SEED,
    SECOND,
    THIRD,
    Call,
    grant,
    onward,
    pins,
    to_bytes,
)

POLICY = pins(AGENT, SECOND, THIRD)


def lineage(name, calls, parents):
    files = [to_bytes(call.file()) for call in calls]
    for file in files:
        audit.verify(file, POLICY, [ROOT_KEY])
    confirm(name, parents, audit.lineage(files))
    return {
        "id": f"lineage/{name}",
        "row": "lineage",
        "kind": "lineage",
        "files": list(map(pack, files)),
        "policy": POLICY,
        "trusted_issuers": [ROOT_KEY],
        "at": None,
        "expect": {"parents": parents},
    }


def under(parent, naming=None, to=SECOND):
    """A call with the grant that `parent` gave. It names `parent`, or else `naming`."""
    call = onward([*parent.chain, parent.head["grant"]], parent.agent, to)
    return call.with_head(parent_request_sha256=(naming or parent).digest)


def cases():
    top = CALL.with_head(grant=GRANT)
    child = under(top)
    middle = child.with_head(grant=grant(child.chain, AGENT.seed, SECOND))
    bottom = under(middle, to=THIRD)
    sibling = CALL.with_head(grant=grant(random_part="2"))
    other = Call(OTHER_CHAIN, OTHER_USER_SEED).with_head(grant=grant(OTHER_CHAIN, OTHER_USER_SEED))
    handed_on = credential("b", AGENT.seed, SECOND.seed, ["pay"], 2, GRANT["credential_id"])
    longer = onward([*CHAIN, GRANT, handed_on], SECOND, THIRD)
    for name, calls, parents in [
        ("empty", [], []),
        ("three-hops-in-any-order", [bottom, top, middle], [2, None, 1]),
        ("parent-missing", [child], [UNPROVEN]),
        ("parent-not-named", [top, onward(child.chain)], [None, None]),
        ("grandparent-named", [top, under(middle, top, THIRD)], [None, UNPROVEN]),
        ("parent-gave-no-grant", [CALL, under(top, CALL)], [None, UNPROVEN]),
        (
            "another-users-grant",
            [top, other, under(other, top), under(other)],
            [None, None, UNPROVEN, 1],
        ),
        ("a-siblings-grant", [top, sibling, under(sibling, top)], [None, None, UNPROVEN]),
        (
            "a-longer-chain",
            [top, longer.with_head(parent_request_sha256=top.digest)],
            [None, UNPROVEN],
        ),
        ("duplicates", [top, child, top, child], [None, 0, None, 0]),
    ]:
        yield lineage(name, calls, parents)
