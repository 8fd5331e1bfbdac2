//! Receipts, from a call to an audit.

use ca2a_response::audit::{Check, Facts, Outcome, Parent, ReceiptCheck, lineage};
use ca2a_response::callee::{GatewayOptions, SealedCalls, Users};
use ca2a_response::receipt::{Content, Receipt};
use ca2a_response::{CallError, Identity, Task, Trust, callee};
use serde_json::{Value, json};

use crate::app::{request, response};
use crate::base::{self, START, key};
use crate::grants::{granting, orchestrator_and_specialist, under};
use crate::host::{Agent, failed, item, judge, with_payload};
use crate::wire::record;

pub fn asking(mut task: Task) -> Task {
    task.receipt = true;
    task
}

pub fn auditor_of(agents: &[&Agent]) -> ReceiptCheck {
    let trust = Trust::pinned_keys(agents.iter().map(|agent| agent.callee.public_key()));
    let trust = (trust.unwrap()).with_signers(agents.iter().map(|agent| agent.callee.signer()));
    ReceiptCheck::new(trust.unwrap(), vec![key(0).public_key()], START).unwrap()
}

impl Agent {
    fn receipt_for(&self, identity: &Identity, task: Task) -> Receipt {
        let (call, request) = self.prepare(under(identity, asking(task)));
        let served = self.serve(&request, vec![item("pa"), item("id")]);
        judge(call, &served).unwrap().receipt.unwrap()
    }

    pub fn paid(&self) -> Receipt {
        self.receipt_for(&base::identity(&[1]), with_payload("pay 5"))
    }
}

fn verify(auditor: &ReceiptCheck, file: &str, given: &[(Content, &str)]) -> Result<Facts, Check> {
    let mut verification = auditor.start(file.as_bytes()).map_err(|e| e.check())?;
    for (content, piece) in given {
        verification.add_content(*content, piece.as_bytes());
    }
    verification.finish().map_err(|error| error.check())
}

#[test]
fn a_receipt_shows_who_asked_for_what_and_what_was_answered() {
    let [agent, _] = orchestrator_and_specialist();
    let (auditor, file) = (auditor_of(&[&agent]), agent.paid().to_json());
    let given = [
        (Content::Payload, "pay 5"),
        (Content::Output, "p"),
        (Content::Output, "aid"),
    ];
    let facts = verify(&auditor, &file, &given).unwrap();
    assert_eq!(
        (facts.user, facts.signer),
        (key(1).public_key(), agent.callee.signer())
    );
    assert_eq!((facts.outcome, facts.issued_at), (Outcome::Accepted, START));
    assert_eq!(facts.checked, [Content::Payload, Content::Output]);

    for wrong in [
        (Content::Payload, "pay 5000000"),
        (Content::Output, ""),
        (Content::Request, ""),
    ] {
        assert_eq!(verify(&auditor, &file, &[wrong]), Err(Check::Content));
    }
}

#[test]
fn a_handlers_denial_has_a_receipt_and_a_refusal_before_it_has_none() {
    let [agent, _] = orchestrator_and_specialist();
    let receipt_of = |capability, yields| match agent.call(asking(Task::new(capability)), yields) {
        Err(CallError::Denied(denied)) => denied.receipt,
        outcome => panic!("{outcome:?}"),
    };
    let file = receipt_of("read", vec![callee::Answer::Failed])
        .unwrap()
        .to_json();
    let facts = verify(&auditor_of(&[&agent]), &file, &[]).unwrap();
    assert_eq!((facts.outcome, facts.status), (Outcome::Denied, 500));
    assert_eq!(facts.code.as_deref(), Some("HANDLER_FAILED"));
    assert_eq!(receipt_of("write", Vec::new()), None);
}

#[test]
fn a_call_that_asks_for_a_receipt_is_not_sent_to_an_agent_that_gives_none() {
    let agent = Agent::new();
    let started = agent.caller().send_sealed_task(asking(Task::new("read")));
    let refused = agent.try_prepare(started.unwrap()).unwrap_err();
    assert_eq!(refused.outcome(), "not_sent");
}

#[test]
fn no_key_is_trusted_because_a_receipt_names_it() {
    let [agent, other] = orchestrator_and_specialist();
    let file = agent.paid().to_json();
    assert_eq!(
        verify(&auditor_of(&[&other]), &file, &[]),
        Err(Check::Signer)
    );
    let mut auditor = auditor_of(&[&agent]);
    auditor.trusted_issuers = vec![key(9).public_key()];
    assert_eq!(verify(&auditor, &file, &[]), Err(Check::Chain));
    assert!(ReceiptCheck::new(Trust::unattested(), auditor.trusted_issuers, START).is_err());
}

#[test]
fn changing_any_signed_byte_is_refused() {
    let [agent, _] = orchestrator_and_specialist();
    let auditor = auditor_of(&[&agent]);
    let file: Value = serde_json::from_str(&agent.paid().to_json()).unwrap();
    for member in ["head", "proof", "jws"] {
        let text = file[member].as_str().unwrap();
        for at in 0..text.len() {
            let (mut changed, mut bytes) = (file.clone(), text.as_bytes().to_vec());
            bytes[at] ^= 1;
            changed[member] = String::from_utf8(bytes).unwrap().into();
            assert!(
                verify(&auditor, &changed.to_string(), &[]).is_err(),
                "{member} {at}"
            );
        }
    }
}

#[test]
fn two_receipts_cannot_be_spliced() {
    let [agent, _] = orchestrator_and_specialist();
    let [ours, other] =
        [(); 2].map(|()| serde_json::from_str::<Value>(&agent.paid().to_json()).unwrap());
    for (member, check) in [
        ("head", Check::Signature),
        ("jws", Check::Signature),
        ("proof", Check::Proof),
        ("salts", Check::Content),
    ] {
        let mut spliced = ours.clone();
        spliced[member] = other[member].clone();
        let given = [(Content::Payload, "pay 5")];
        let verdict = verify(&auditor_of(&[&agent]), &spliced.to_string(), &given);
        assert_eq!(verdict, Err(check), "{member}");
    }
}

#[test]
fn without_its_salt_a_content_cannot_be_checked_or_guessed() {
    let [agent, _] = orchestrator_and_specialist();
    let auditor = auditor_of(&[&agent]);
    let file = agent.paid().without_salts(&[Content::Payload]).to_json();
    verify(&auditor, &file, &[(Content::Output, "paid")]).unwrap();
    let guess = [(Content::Payload, "pay 5")];
    assert_eq!(verify(&auditor, &file, &guess), Err(Check::Content));

    let commitment = |receipt: Receipt| {
        let file: Value = serde_json::from_str(&receipt.to_json()).unwrap();
        let head: Value = serde_json::from_str(file["head"].as_str().unwrap()).unwrap();
        head["receipt"]["payload"].as_str().unwrap().to_owned()
    };
    assert_ne!(commitment(agent.paid()), commitment(agent.paid()));
}

#[test]
fn a_file_reads_the_same_however_it_was_saved_and_a_bad_one_fails_its_format() {
    let [agent, _] = orchestrator_and_specialist();
    let (auditor, file) = (auditor_of(&[&agent]), agent.paid().to_json());
    let indented = format!("{:#}", serde_json::from_str::<Value>(&file).unwrap());
    let saved = format!("\u{feff}{}\r\n", indented.replace('\n', "\r\n"));
    let facts = verify(&auditor, &file, &[]).unwrap();
    assert_eq!(verify(&auditor, &saved, &[]), Ok(facts));

    let oversized = format!("{file}{}", " ".repeat(1 << 20));
    for bad in [
        "",
        "{}",
        &file[..file.len() - 1],
        &"[".repeat(100_000),
        &oversized,
    ] {
        assert_eq!(verify(&auditor, bad, &[]), Err(Check::Format));
    }
}

#[test]
fn a_call_hangs_only_from_the_receipt_whose_grant_it_was_made_under() {
    let [orchestrator, specialist] = orchestrator_and_specialist();
    let auditor = auditor_of(&[&orchestrator, &specialist]);
    let link = |receipt: Receipt| verify(&auditor, &receipt.to_json(), &[]).unwrap().link;
    let [(first, first_onward), (second, mut second_onward)] = [1, 2].map(|user| {
        let parent = orchestrator.receipt_for(&base::identity(&[user]), granting(&["read"]));
        let identity = orchestrator.latest_identity().unwrap();
        (
            link(parent),
            link(specialist.receipt_for(&identity, Task::new("read"))),
        )
    });
    let links = [first.clone(), second, first_onward, second_onward.clone()];
    let parents = [
        Parent::None,
        Parent::None,
        Parent::Proven(0),
        Parent::Proven(1),
    ];
    assert_eq!(lineage(&links), parents);
    assert_eq!(lineage(&links[2..]), [Parent::Unproven; 2]);

    second_onward.parent_request_sha256 = Some(first.request_sha256);
    assert_eq!(
        lineage(&[first, second_onward]),
        [Parent::None, Parent::Unproven]
    );
}

fn gateway() -> Agent {
    Agent::with(|options| {
        (options.sealed.calls, options.sealed.receipts) = (SealedCalls::Require, true);
        options.gateway = Some(GatewayOptions::new("read", Users::Many));
    })
}

#[test]
fn an_http_requests_receipt_comes_with_its_two_records_and_its_file_has_neither() {
    let agent = gateway();
    let task = asking(request("DELETE", "/accounts/7", &[], "now"));
    let reply = agent.call(task, vec![response(202, &[("a", "b")]), item("gone")]);
    let receipt = reply.unwrap().receipt.unwrap();
    assert_eq!(receipt.salts(), Content::EVERY);
    let text = |content| str::from_utf8(receipt.http_record(content).unwrap()).unwrap();
    let (asked, answered) = (text(Content::Request), text(Content::Response));
    assert_eq!(answered, r#"{"headers":[["a","b"]],"status":202}"#);
    assert!(asked.contains("/accounts/7") && !receipt.to_json().contains("accounts"));

    let given = [
        (Content::Payload, "now"),
        (Content::Request, asked),
        (Content::Output, "gone"),
        (Content::Response, answered),
    ];
    let facts = verify(&auditor_of(&[&agent]), &receipt.to_json(), &given).unwrap();
    assert_eq!((facts.http_status, facts.checked.len()), (Some(202), 4));
}

#[test]
fn a_repeat_that_is_not_sent_has_no_receipt() {
    let agent = gateway();
    let (caller, task) = (agent.caller(), asking(request("POST", "/pay", &[], "5")));
    let (call, body) = agent.prepare_as(&caller, task.clone());
    let first = judge(call, &agent.serve(&body, vec![failed()])).unwrap_err();
    let repeat = caller.send_sealed_task(task).unwrap_err();
    let has_receipt = |error| matches!(error, CallError::Denied(d) if d.receipt.is_some());
    assert_eq!(repeat.outcome(), "denied");
    assert_eq!([first, repeat].map(has_receipt), [true, false]);
}

#[test]
fn the_callees_copy_is_the_callers_without_its_salts() {
    let [agent, _] = orchestrator_and_specialist();
    let (call, body) = agent.prepare(asking(with_payload("pay 5")));
    let (mut delivery, step) = agent.upload(&[&body]);
    let served = agent.drive(&mut delivery, step, vec![item("paid")]);
    let receipt = judge(call, &served).unwrap().receipt.unwrap();
    let salted = [Content::Payload, Content::Output, Content::Body];
    assert_eq!(receipt.salts(), salted);
    assert_eq!(format!("{receipt:?}"), "Receipt { .. }");
    assert_eq!(
        delivery.take_receipt(),
        Some(receipt.without_salts(&salted))
    );
}

#[test]
fn a_wrong_commitment_starts_nothing() {
    let [agent, _] = orchestrator_and_specialist();
    let ending = |payload: Value, request: Value, tail: &[u8]| {
        let asked = json!({"payload": payload, "request": request});
        agent.serve_by_hand(|head| head["receipt"] = asked, tail)
    };
    let (wrong, payload) = (|| json!("ab".repeat(32)), record(3, b"pay 5"));
    for ending in [
        ending(wrong(), Value::Null, &payload),
        ending(wrong(), Value::Null, &[]),
        ending(Value::Null, Value::Null, &payload),
        ending(Value::Null, wrong(), &[]),
    ] {
        assert_eq!(ending, "SEALED_CHANNEL_ERROR at admission");
    }
    assert_eq!(ending(Value::Null, Value::Null, &[]), "accepted");
}

#[test]
fn a_result_that_leaves_no_room_for_its_receipt_is_denied_with_one() {
    let [agent, _] = orchestrator_and_specialist();
    let of_size = |bytes: usize| {
        let data = json!({"a": "a".repeat(bytes)}).to_string();
        vec![callee::Answer::Handled(Some(data.into()))]
    };
    let (fits, fills) = ((1 << 20) - 3000, (1 << 20) - 1500);
    agent.call(Task::new("read"), of_size(fills)).unwrap();
    agent
        .call(asking(Task::new("read")), of_size(fits))
        .unwrap();
    let Err(CallError::Denied(denied)) = agent.call(asking(Task::new("read")), of_size(fills))
    else {
        panic!("not denied")
    };
    assert!(denied.receipt.is_some());
}

#[test]
fn a_malformed_head_is_named_as_the_cause() {
    let [agent, _] = orchestrator_and_specialist();
    let mut file: Value = serde_json::from_str(&agent.paid().to_json()).unwrap();
    file["head"] = "[]".into();
    let refused = auditor_of(&[&agent]).verify(file.to_string().as_bytes());
    assert!(refused.unwrap_err().to_string().contains("the head is not"));
}
