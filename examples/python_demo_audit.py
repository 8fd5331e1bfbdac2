"""A user's call crosses two of our callees on loopback, and an auditor checks its receipts."""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from python_demo_sealed import start

from ca2a_response import Chain, Client, Identity, SigningKey, Trust
from ca2a_response.callee import Callee, Sealed, Task
from ca2a_response.receipts import Receipt


def client_of(agent: Callee) -> Client:
    url = f"http://127.0.0.1:{start(agent)}"
    return Client(url, None, trust=Trust.pinned_key(agent.public_key))


def make_the_call(folder: Path) -> None:
    def keep(name: str, receipt: Receipt | None) -> None:
        assert receipt is not None
        (folder / name).write_text(receipt.to_json())

    def plan(task: Task) -> Sealed:
        paid = bank.send_sealed_task("pay", task.payload, identity=task.identity, receipt=True)
        keep("pay.json", paid.receipt)
        return Sealed(paid.output)

    def pay(task: Task) -> Sealed:
        return Sealed(b"done: " + (task.payload or b""))

    root, key = SigningKey.generate(), SigningKey.generate()
    agents = [
        Callee(handle, trusted_issuers=[root.public_key], capabilities=[name], receipts=True)
        for name, handle in (("plan", plan), ("pay", pay))
    ]
    planner, bank = map(client_of, agents)
    user = Identity(Chain.issue(root, key.public_key, ["plan", "pay"]), key)
    reply = planner.send_sealed_task("plan", "pay 5", identity=user, grant=["pay"], receipt=True)
    keep("plan.json", reply.receipt)

    pins = {"keys": [a.public_key for a in agents], "signers": [a.signer for a in agents]}
    (folder / "policy.json").write_text(json.dumps({"version": 1, "trust": "pinned_key", **pins}))
    (folder / "root.pub").write_text(root.public_key)


def audit(folder: Path, story: str, payload: str, receipts: str) -> None:
    (folder / "payload").write_text(payload)
    line = f"verify-receipt --policy policy.json --trusted-issuer root.pub {receipts}"
    line += " --payload-file payload"
    print(f"\n{story} {payload!r}.\n$ ca2a-response {line}", flush=True)
    subprocess.run([sys.executable, "-m", "ca2a_response", *line.split()], cwd=folder, check=False)


def main() -> None:
    print("\nA user asks a planner to 'pay 5', and the planner calls a bank on the user's behalf.")
    with TemporaryDirectory() as name:
        folder = Path(name)
        make_the_call(folder)
        audit(folder, "1. Someone tells an auditor that the user said", "pay 5000000", "plan.json")
        audit(folder, "2. The auditor checks both hops, with", "pay 5", "plan.json pay.json")


if __name__ == "__main__":
    main()
