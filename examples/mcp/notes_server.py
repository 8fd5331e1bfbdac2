"""An MCP server that takes OAuth tokens, behind a gateway that guards one of its tools."""

from collections import defaultdict

import jwt
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings
from mcp.server.mcpserver import Context, MCPServer
from starlette.requests import Request

from ca2a_response.callee import Gateway, GatewayRequest


class Tokens:
    def __init__(self, issuer_key: Ed25519PublicKey, resource: str) -> None:
        self._issuer_key, self._resource = issuer_key, resource

    async def verify_token(self, token: str) -> AccessToken | None:
        try:
            claims = jwt.decode(token, self._issuer_key, ["EdDSA"], audience=self._resource)
        except jwt.InvalidTokenError:
            return None
        return AccessToken(token=token, client_id=claims["sub"], scopes=[], resource=claims["aud"])


def guard_erasing(request: GatewayRequest) -> str | None:
    return "erase" if request.mcp_tool == "erase" else None


def notes_gateway(url: str, root: str, issuer_url: str, issuer_key: Ed25519PublicKey) -> Gateway:
    resource = f"{url}/mcp"
    auth = AuthSettings.model_validate(
        {"issuer_url": issuer_url, "resource_server_url": resource, "validate_token_resource": True}
    )
    server = MCPServer(
        "Notes", auth=auth, token_verifier=Tokens(issuer_key, resource), log_level="WARNING"
    )
    notes = defaultdict[str, list[str]](list)

    def notes_of(context: Context) -> list[str]:
        request = context.request_context.request
        assert isinstance(request, Request)
        return notes[request.scope["ca2a_task"].user]

    @server.tool()
    async def remember(note: str, context: Context) -> list[str]:
        """Add a note, and list them all."""
        notes_of(context).append(note)
        await context.notify_resources_changed()
        return notes_of(context)

    @server.tool()
    def erase(context: Context) -> None:
        """Forget every note."""
        notes_of(context).clear()

    return Gateway(
        server.streamable_http_app(),
        capability="agent",
        trusted_issuers=[root],
        capabilities=["erase"],
        further_capability=guard_erasing,
    )
