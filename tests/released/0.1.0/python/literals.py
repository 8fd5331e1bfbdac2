"""Each released `Literal`, matched whole. A new value makes mypy fail at its `assert_never`."""

from typing import assert_never

from ca2a_response import Accepted, Binding, CallError, Denied, Peer
from ca2a_response.callee import Request
from ca2a_response.evidence import SevSnpClaims, TdxClaims


def outcome(result: Accepted | CallError) -> str:
    match value := result.outcome:
        case "accepted" | "denied" | "unauthenticated" | "lost" | "not_sent":
            return value
        case _:
            assert_never(value)


def execution(error: CallError) -> str:
    match value := error.execution:
        case "not_started" | "unknown":
            return value
        case _:
            assert_never(value)


def assurance(source: Accepted | Denied | Peer) -> str:
    match value := source.assurance:
        case "none" | "pinned" | "hardware":
            return value
        case _:
            assert_never(value)


def stage(denial: Denied) -> str | None:
    match value := denial.stage:
        case "authentication" | "admission" | "duplicate" | "handler" | None:
            return value
        case _:
            assert_never(value)


def role(binding: Binding) -> str:
    match value := binding.role:
        case "callee" | "caller":
            return value
        case _:
            assert_never(value)


def caller_attestation(request: Request) -> str:
    match value := request.caller_attestation:
        case "not_offered" | "software-only" | "hardware":
            return value
        case _:
            assert_never(value)


def platform(claims: SevSnpClaims | TdxClaims) -> str:
    match value := claims.platform:
        case "sev-snp" | "tdx":
            return value
        case _:
            assert_never(value)
