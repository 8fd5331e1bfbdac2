"""Two users ask an orchestrator, which asks a specialist, which uses an MCP server's tool.

Each service knows which user a call is for, and holds no credential of its own. They share one
process here, and reach each other only over HTTP. An audit of their receipts ends the run.

Usage: python main.py FOLDER
"""

import asyncio
import json
import subprocess
import sys
from contextlib import AsyncExitStack
from pathlib import Path

import services
from a2a_parts import ask
from hosting import Host

from ca2a_response import AsyncClient, Chain, Identity, SigningKey
from ca2a_response.a2a import open_client
from ca2a_response.receipts import Receipt


async def ask_as(user: Identity, orchestrator: AsyncClient, question: str) -> str:
    # The grant is all that the orchestrator may do for this user, and it ends after a minute.
    async with open_client(
        orchestrator,
        "plan",
        identity=user,
        grant=["research", "notes"],
        grant_lifetime=60,
        receipt=True,
    ) as agent:
        return await ask(agent, question)


async def run(root: SigningKey, folder: Path) -> None:
    def keep(receipt: Receipt) -> None:
        (folder / "receipts" / f"{receipt.request_sha256}.json").write_text(receipt.to_json())

    async with AsyncExitStack() as stack:
        host = Host(stack, trusted_issuers=[root.public_key], receipts=True, on_receipt=keep)
        notes = await host.start("notes", lambda _: services.notes())
        specialist = await host.start("research", lambda url: services.specialist(url, notes))
        orchestrator = await host.start("plan", lambda url: services.orchestrator(url, specialist))
        (folder / "policy.json").write_text(json.dumps(host.policy()))

        for name, topic in ("first", "tides"), ("second", "bees"):
            key = SigningKey.generate()
            user = Identity(Chain.issue(root, key.public_key, ["plan", "research", "notes"]), key)
            print(f"The {name} user, {key.public_key}, asks about {topic}:")
            print(f"  {await ask_as(user, orchestrator, topic)}\n", flush=True)


def main(folder: Path) -> None:
    (folder / "receipts").mkdir(parents=True)
    root = SigningKey.generate()
    (folder / "root.pub").write_text(root.public_key)
    asyncio.run(run(root, folder))

    # The auditor needs no secret, and no service that is running.
    audit = "verify-receipt --policy policy.json --trusted-issuer root.pub receipts"
    subprocess.run([sys.executable, "-m", "ca2a_response", *audit.split()], cwd=folder, check=True)


if __name__ == "__main__":
    if len(sys.argv) != 2 or Path(sys.argv[1]).exists():
        sys.exit("Usage: python main.py FOLDER, which names a new folder for the receipts")
    main(Path(sys.argv[1]))
