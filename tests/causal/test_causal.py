"""Take each check out of a scratch copy of the core, and see its forgery get through."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
SCRATCH = REPOSITORY / "build" / "causal"
PENDING = "response/pending.rs"
# Each copy differs from the last by a line or two.
INCREMENTAL = {"CARGO_INCREMENTAL": "1"}

# The check, its test in core/tests/checks.rs or sealed/checks.rs, and the edits that remove it.
CHECKS = {
    "body": (
        "an_edited_body_is_refused",
        [("response/mod.rs", "canonical_body.as_bytes()", "&canonical_body.as_bytes()[..0]")],
    ),
    "request": (
        "a_reply_that_names_another_request_is_refused",
        [(PENDING, "if reply.request_sha256 !=", "if false && reply.request_sha256 !=")],
    ),
    "peer's MAC": (
        "another_responder_is_refused",
        [(PENDING, ".matches(&reply.mac)", ".matches(&reply.mac) && false")],
    ),
    "peer's key": (
        "a_key_that_is_not_pinned_is_refused",
        [("trust.rs", "if keys.contains(&offer", "if true || keys.contains(&offer")],
    ),
    "status": (
        "a_swapped_status_is_refused",
        [(PENDING, "if reply.status !=", "if false && reply.status !=")],
    ),
    "replay": (
        "a_second_delivery_is_refused",
        [
            ("response/mod.rs", "pub(crate) struct R", "#[derive(Clone)] pub(crate) struct R"),
            (PENDING, "pub struct PendingResponse", "#[derive(Clone)] pub struct PendingResponse"),
            (
                "bridge/once.rs",
                "self.take()?.verify(",
                "lock(&self.value).clone().unwrap().verify(",
            ),
        ],
    ),
    "deadline": (
        "a_late_reply_is_refused",
        [(PENDING, "self.deadline.check().map_err(LostReply::from)?;", "")],
    ),
    "sealed: final chunk": (
        "checks::a_forged_final_chunk_is_refused",
        [
            (
                "sealed/chunks.rs",
                "self.open(TAG_BYTES, FINAL_AAD, input, Expecting::Nothing)?;",
                "fill(&mut self.partial, TAG_BYTES, input)"
                ".then(|| self.expecting = Expecting::Nothing);",
            )
        ],
    ),
    "sealed: order": (
        "checks::swapped_chunks_are_refused",
        [("sealed/cipher.rs", "self.chunk_number += 1;", "")],
    ),
    "sealed: digest": (
        "checks::a_verdict_on_another_request_is_refused",
        [("sealed/verdict.rs", "if verdict.request_sha256", "if false && verdict.request_sha256")],
    ),
    "sealed: session": (
        "checks::a_proof_in_another_encryption_runs_nothing",
        [
            (
                "callee/sealed/authentication.rs",
                "particulars.audience != request.audience",
                "particulars.audience != (Audience { session: particulars.audience.session, "
                "..request.audience })",
            )
        ],
    ),
    "sealed: terms' MAC": (
        "checks::a_prekey_that_was_swapped_on_the_path_gets_no_task",
        [("sealed/terms.rs", "if !key.mac(", "if false && !key.mac(")],
    ),
    "receipt's signature": (
        "checks::a_receipt_that_another_key_signed_is_refused",
        [("receipt/claims.rs", "&self.signature)\n", "&self.signature) | true\n")],
    ),
    "grant's ID": (
        "checks::a_grant_that_was_moved_to_another_chain_is_refused",
        [("credential/verify.rs", "if hop.is_grant() &&", "if false && hop.is_grant() &&")],
    ),
}


def run_checks(tests, edits):
    """Run these tests on an edited copy, and return what it printed."""
    shutil.rmtree(SCRATCH, ignore_errors=True)
    shutil.copytree(REPOSITORY / "core", SCRATCH / "core", copy_function=shutil.copyfile)
    shutil.copy(REPOSITORY / "Cargo.lock", SCRATCH)
    # A version of its own lets the copy share built dependencies with the real crate, and keeps
    # cargo from ever taking one for the other.
    manifest = (REPOSITORY / "Cargo.toml").read_text()
    manifest = re.sub(r"(?ms)^(default-)?members = \[.*?\]", r'\1members = ["core"]', manifest)
    manifest, versions = re.subn(r'(?m)^version = ".*"', 'version = "0.0.0-causal"', manifest)
    assert versions == 1
    (SCRATCH / "Cargo.toml").write_text(manifest)
    for name, old, new in edits:
        path = SCRATCH / "core" / "src" / name
        source = path.read_text()
        assert old in source, f"{name} has changed: say here how to remove its check"
        path.write_text(source.replace(old, new))
    targets = {"--test=sealed" if "::" in test else "--test=checks" for test in tests}
    result = subprocess.run(
        ["cargo", "test", "--all-features", *targets, "--", "--exact", *tests],
        cwd=SCRATCH,
        env={"CARGO_TARGET_DIR": str(REPOSITORY / "target"), **os.environ, **INCREMENTAL},
        capture_output=True,
        text=True,
    )
    assert "test result:" in result.stdout, result.stderr
    return result.stdout


def test_the_copy_passes_with_every_check_in_place():
    output = run_checks([test for test, _ in CHECKS.values()], [])
    for test, _ in CHECKS.values():
        assert f"test {test} ... ok" in output


@pytest.mark.parametrize("check", CHECKS)
def test_without_the_check_its_forgery_gets_through(check):
    test, edits = CHECKS[check]
    assert re.search(
        f"thread '{test}'.* panicked at .*\nthe forgery got through", run_checks([test], edits)
    )
