"""One OpenTelemetry trace across two hops: a user, an assistant and an archive.

It needs `opentelemetry-sdk` and `opentelemetry-instrumentation-asgi`. The trace's context travels
in an HTTP header, which no proof covers, so never base a decision on it.
"""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import uvicorn
from opentelemetry import propagate, trace
from opentelemetry.instrumentation.asgi import OpenTelemetryMiddleware
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor

from ca2a_response import AsyncClient, Chain, Identity, SigningKey, Trust
from ca2a_response.callee import Callee, DeliveryRecord, Task

tracer = trace.get_tracer("example")


async def send_traced(
    client: AsyncClient, capability: str, identity: Identity | None, grant: list[str] | None = None
) -> None:
    with tracer.start_as_current_span(f"send {capability}"):
        headers: dict[str, str] = {}
        propagate.inject(headers)
        await client.send_sealed_task(capability, identity=identity, grant=grant, headers=headers)


def annotate_span(record: DeliveryRecord) -> None:
    trace.get_current_span().set_attribute("ca2a.outcome", record.outcome)


@asynccontextmanager
async def client_of(callee: Callee) -> AsyncIterator[AsyncClient]:
    # The middleware reads the header, and the handler runs inside its span.
    app = OpenTelemetryMiddleware(callee, exclude_spans=["receive", "send"])
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        serving = asyncio.create_task(server.serve([listener]))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        try:
            yield AsyncClient(url, None, trust=Trust.pinned_key(callee.public_key))
        finally:
            server.should_exit = True
            await serving


async def main() -> None:
    root, key = SigningKey.generate(), SigningKey.generate()
    user = Identity(Chain.issue(root, key.public_key, ["read", "summarize"]), key)
    roots = [root.public_key]

    archive = Callee(
        lambda task: None, trusted_issuers=roots, capabilities=["read"], on_outcome=annotate_span
    )
    async with client_of(archive) as to_archive:

        async def summarize(task: Task) -> None:
            await send_traced(to_archive, "read", task.identity)

        agent = Callee(
            summarize, trusted_issuers=roots, capabilities=["summarize"], on_outcome=annotate_span
        )
        async with client_of(agent) as to_assistant:
            await send_traced(to_assistant, "summarize", user, grant=["read"])


if __name__ == "__main__":
    provider = TracerProvider()
    exporter = ConsoleSpanExporter(formatter=lambda span: span.to_json(indent=None) + "\n")
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    trace.set_tracer_provider(provider)
    asyncio.run(main())
