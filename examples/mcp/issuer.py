"""A stand-in for your OAuth issuer. It has one client, and knows nothing of sealed calls."""

import base64
import secrets
import time

import jwt
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

TOKEN_SECONDS = 300


class Issuer:
    def __init__(self, url: str) -> None:
        self.url = url
        self.client_id, self.client_secret = "notebook", secrets.token_hex(16)
        self._key = Ed25519PrivateKey.generate()
        self.public_key = self._key.public_key()
        self.app = Starlette(
            routes=[
                Route("/.well-known/oauth-authorization-server", self._describe),
                Route("/token", self._issue, methods=["POST"]),
            ]
        )

    async def _describe(self, request: Request) -> JSONResponse:
        return JSONResponse(
            {
                "issuer": self.url,
                "authorization_endpoint": f"{self.url}/authorize",
                "token_endpoint": f"{self.url}/token",
                "response_types_supported": ["code"],
                "grant_types_supported": ["client_credentials"],
                "token_endpoint_auth_methods_supported": ["client_secret_basic"],
            }
        )

    async def _issue(self, request: Request) -> JSONResponse:
        expected = b"Basic " + base64.b64encode(f"{self.client_id}:{self.client_secret}".encode())
        if not secrets.compare_digest(request.headers.get("authorization", "").encode(), expected):
            return JSONResponse({"error": "invalid_client"}, 401)
        claims = {
            "iss": self.url,
            "sub": self.client_id,
            "aud": (await request.form())["resource"],
            "exp": int(time.time()) + TOKEN_SECONDS,
        }
        token = jwt.encode(claims, self._key, "EdDSA")
        return JSONResponse(
            {"access_token": token, "token_type": "Bearer", "expires_in": TOKEN_SECONDS}
        )
