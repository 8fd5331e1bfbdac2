//! Statements, snapshots and the offline check, through the public API.

#![cfg(feature = "revocation")]
#![allow(clippy::unwrap_used, reason = "helpers of tests")]

use std::time::Duration;

use ca2a_response::revocation::*;
use ca2a_response::{Chain, Delegation, Reason, SigningKey};

const NOW: u64 = 1_800_000_000;

fn key(number: u8) -> SigningKey {
    SigningKey::from_bytes(&[number; 32]).unwrap()
}

/// Key `n` issues credential `n`, to key `n + 1`.
fn chain(hops: u8) -> Chain {
    let grant = |hop: u8| {
        let mut grant = Delegation::new(key(hop + 1).public_key(), ["read"]);
        grant.credential_id = Some(format!("hop {hop}"));
        grant
    };
    let root = Chain::issue(&key(0), grant(0)).unwrap();
    (1..hops).fold(root, |chain, hop| {
        chain.extend(&key(hop), grant(hop)).unwrap()
    })
}

fn revoke(hop: usize, revoker: u8, issued_at: u64) -> Statement {
    Statement::sign(&chain(3), hop, &key(revoker), issued_at).unwrap()
}

fn snapshot<const N: usize>(as_of: u64, statements: [Statement; N]) -> Snapshot {
    Snapshot::new(as_of, statements).unwrap()
}

fn check(time: Time, snapshot: &Snapshot) -> ChainCheck {
    let mut check = ChainCheck::new(vec![key(0).public_key()], time);
    check.revocations = Some(snapshot.clone());
    check
}

fn revoked_hop(hops: u8, time: Time, snapshot: &Snapshot) -> Option<usize> {
    let refusal = check(time, snapshot).verify(&chain(hops)).err()?;
    assert_eq!(refusal.fault(), ChainFault::Revoked);
    refusal.hop()
}

#[test]
fn a_revoked_credential_takes_those_below_it_and_not_those_above() {
    for revoker in [0, 1] {
        let held = snapshot(NOW, [revoke(1, revoker, NOW)]);
        let found = [1, 2, 3].map(|hops| revoked_hop(hops, Time::Now(NOW), &held));
        assert_eq!(found, [None, Some(1), Some(1)]);
    }
}

#[test]
fn a_statement_by_a_delegate_or_a_stranger_has_no_effect() {
    let draft = UnsignedStatement::new(&chain(3), 1, key(0).public_key(), NOW).unwrap();
    let body = String::from_utf8(draft.signing_bytes()).unwrap();
    for revoker in [key(2), key(3), key(9)] {
        let [from, to] = [&key(0), &revoker].map(|key| key.public_key().to_string());
        let body = body.replace(&from, &to);
        let signature = hex::encode(revoker.sign(body.as_bytes()));
        let json = body.replace('}', &format!(r#","signature":"{signature}"}}"#));
        let held = snapshot(NOW, [Statement::from_json(json.as_bytes()).unwrap()]);
        assert_eq!(revoked_hop(3, Time::Now(NOW), &held), None);
    }
}

#[test]
fn a_statement_that_would_revoke_nothing_is_not_made() {
    let edited = Chain::from_json(chain(1).to_json().replace("read", "write").as_bytes()).unwrap();
    for (chain, hop, revoker, issued_at, reason) in [
        (chain(3), 1, 2, NOW, Reason::KeyMismatch),
        (chain(3), 3, 0, NOW, Reason::InvalidInput),
        (chain(3), 0, 0, 1 << 53, Reason::InvalidInput),
        (edited, 0, 0, NOW, Reason::InvalidChain),
    ] {
        let error = Statement::sign(&chain, hop, &key(revoker), issued_at).unwrap_err();
        assert_eq!(error.reason(), reason);
    }
}

#[test]
fn an_external_signer_must_be_the_revoker() {
    let draft = UnsignedStatement::new(&chain(3), 2, key(1).public_key(), NOW).unwrap();
    let signed_by = |signer| (draft.clone()).finish(&key(signer).sign(&draft.signing_bytes()));
    assert_eq!(signed_by(1), Ok(revoke(2, 1, NOW)));
    assert_eq!(signed_by(0).unwrap_err().reason(), Reason::SignerFailed);
}

#[test]
fn only_an_audit_leaves_out_later_statements() {
    let statements = [(0, 9), (1, 7), (1, 5)].map(|(by, later)| revoke(1, by, NOW + later));
    let held = snapshot(NOW, statements);
    assert_eq!(revoked_hop(2, Time::Now(NOW), &held), Some(1));
    assert_eq!(revoked_hop(2, Time::At(NOW + 4), &held), None);
    assert_eq!(revoked_hop(2, Time::At(NOW + 5), &held), Some(1));
}

#[test]
fn a_stale_snapshot_proves_a_revocation_and_nothing_else() {
    let mut check = check(Time::Now(NOW), &snapshot(NOW - 60, [revoke(1, 0, 1)]));
    check.max_revocation_staleness = Some(Duration::from_secs(60));
    let verified = check.verify(&chain(1)).unwrap();
    assert_eq!(verified.revocations_as_of(), Some(NOW - 60));

    check.time = Time::Now(NOW + 1);
    let fault = |check: &ChainCheck, hops| check.verify(&chain(hops)).unwrap_err().fault();
    assert_eq!(fault(&check, 1), ChainFault::RevocationUnknown);
    assert_eq!(fault(&check, 2), ChainFault::Revoked);
    check.revocations = None;
    assert_eq!(fault(&check, 1), ChainFault::RevocationUnknown);
}

#[test]
fn an_update_loses_no_statement_and_no_time() {
    let (first, second) = (revoke(1, 0, 1), revoke(2, 0, 2));
    let held = snapshot(NOW - 10, [first.clone()]);
    let update = |latest: Snapshot| held.update(latest.to_json().as_bytes(), NOW).unwrap();

    assert_eq!(update(snapshot(0, [])), held);
    assert_eq!(update(held.clone()), held);
    assert_eq!(update(snapshot(NOW, [])), snapshot(NOW, [first.clone()]));
    assert_eq!(update(snapshot(NOW + 300, [])).as_of(), NOW);
    assert!(
        held.update(snapshot(NOW + 301, []).to_json().as_bytes(), NOW)
            .is_err()
    );
    assert!(Snapshot::new(NOW * 1000, []).is_err());
    assert_eq!(
        update(snapshot(5, [second.clone()])),
        snapshot(NOW - 10, [first, second])
    );
}

#[test]
fn a_held_statement_does_not_excuse_a_bad_signature() {
    let held = snapshot(NOW, [revoke(1, 0, 1)]);
    let mut json: serde_json::Value = serde_json::from_str(&held.to_json()).unwrap();
    json["revocations"][0]["signature"] = hex::encode(key(0).sign(b"other")).into();
    let error = held.update(json.to_string().as_bytes(), NOW).unwrap_err();
    assert_eq!(
        error.to_string(),
        "statement 0 of the snapshot is not signed by its revoker"
    );
}

#[test]
fn a_snapshot_is_read_however_it_was_saved_up_to_its_limit() {
    let held = snapshot(NOW, [revoke(1, 0, 1), revoke(2, 1, 2)]);
    let json: serde_json::Value = serde_json::from_str(&held.to_json()).unwrap();
    let mut file = format!("\u{feff}{json:#}\n").replace('\n', "\r\n");
    file += &" ".repeat(MAX_SNAPSHOT_BYTES - file.len());
    assert_eq!(Snapshot::from_json(file.as_bytes()), Ok(held));

    file.push(' ');
    let error = Snapshot::from_json(file.as_bytes()).unwrap_err();
    assert_eq!(error.to_string(), "the snapshot is over 64 MiB");
}
