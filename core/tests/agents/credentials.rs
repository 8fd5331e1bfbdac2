//! Issuing and reading chains.

use ca2a_response::*;

use crate::host::*;

#[test]
fn a_chain_reads_back_however_its_file_was_saved() {
    let chain = identity(&[1, 2]).chain().clone();
    let array = chain.to_json();
    for file in [
        &array,
        &format!("\u{feff}{{\r\n \"chain\": {array}\r\n}}\r\n"),
    ] {
        assert_eq!(Chain::from_json(file.as_bytes()).unwrap(), chain);
    }
}

#[test]
fn a_malformed_credential_is_named_with_its_field() {
    let array = identity(&[1]).chain().to_json();
    for (from, to, cause) in [
        (r#""depth":0"#, r#""depth":-1"#, "`depth`"),
        (
            r#""depth":0"#,
            r#""depth":0,"not_after":null"#,
            "`not_after`",
        ),
        (
            r#""depth":0"#,
            r#""depth":0,"not_after":1,"not_before":2"#,
            "later than",
        ),
        (r#""depth":0"#, r#""depth":0,"extra":0"#, "a field"),
        (r#""parent_id":null,"#, "", "`parent_id`"),
        (r#""write""#, r#""read""#, "`scope`"),
        (r#""write""#, r#""""#, "`scope`"),
    ] {
        let error = Chain::from_json(array.replace(from, to).as_bytes()).unwrap_err();
        assert_eq!(error.reason(), Reason::InvalidChain);
        assert!(error.to_string().contains(cause), "{error}");
    }
    assert_eq!(
        Chain::from_json(b"[]").unwrap_err().reason(),
        Reason::InvalidChain
    );
}

#[test]
fn a_scope_is_sorted_by_code_point() {
    let grant = Delegation::new(key(1).public_key(), ["😀", "＠"]);
    assert_eq!(
        Chain::issue(&key(0), grant).unwrap().leaf().scope,
        ["＠", "😀"]
    );
}

#[test]
fn a_hop_that_no_callee_would_accept_is_not_issued() {
    let chain = identity(&[1]).chain().clone();
    let wider = Delegation::new(key(2).public_key(), ["read", "admin"]);
    let mut same_id = grant(2);
    same_id.credential_id = Some(chain.leaf().credential_id.clone());
    for delegation in [wider, same_id] {
        assert_eq!(
            chain.extend(&key(1), delegation).unwrap_err().reason(),
            Reason::InvalidChain
        );
    }
    assert_eq!(
        chain.extend(&key(2), grant(3)).unwrap_err().reason(),
        Reason::KeyMismatch
    );
    assert_eq!(
        Identity::new(chain, key(2)).unwrap_err().reason(),
        Reason::KeyMismatch
    );
}
