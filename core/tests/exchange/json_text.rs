//! What an error says about where JSON went wrong, and the JSON that the core writes itself.

use ca2a_response::{Chain, Delegation, SigningKey, canonicalize};
use serde_json::{Value, json};

#[test]
fn an_error_gives_the_path_to_the_value() {
    let (longest, longer) = ("k".repeat(80), "é".repeat(41));
    for (input, path) in [
        ("1.5".into(), "$".into()),
        (r#"{"a_1":[0,0,{"B":1.5}]}"#.into(), "$.a_1[2].B".into()),
        (r#"{"":{"a b":1.5}}"#.into(), r#"$[""]["a b"]"#.into()),
        (r#"{ "\n":1.5}"#.into(), r#"$["\n"]"#.into()),
        (r#"[{"b":0,"a":0,"b":0}]"#.into(), "$[0].b".into()),
        (format!(r#"{{"{longest}":1.5}}"#), format!("$.{longest}")),
        (
            format!(r#"{{"{longer}":1.5}}"#),
            format!(r#"$["{}…"]"#, "é".repeat(40)),
        ),
    ] {
        assert_eq!(canonicalize(input.as_bytes()).unwrap_err().path(), path);
    }
}

#[test]
fn an_error_names_the_fault_and_its_byte() {
    let cases: [(&[u8], &str); 4] = [
        (b"[1, 2 3]", "a JSON syntax error at $ (byte 6)"),
        (br#"["a\ud800"]"#, "a lone surrogate at $[0] (byte 3)"),
        (br#"{"a":0,"a":0}"#, "a duplicate key at $.a (byte 12)"),
        (b"\"ab\xff\"", "bytes that are not UTF-8 at $ (byte 3)"),
    ];
    for (input, message) in cases {
        assert_eq!(canonicalize(input).unwrap_err().to_string(), message);
    }
}

/// Strings are scanned eight bytes at a time, so this tries each byte at each of the eight
/// positions, and among the bytes left over.
#[test]
fn a_special_byte_is_seen_wherever_it_stands_in_a_string() {
    for before in 0..20 {
        let text = |middle: &str| format!("\"{}{middle}{}\"", "x".repeat(before), "é".repeat(4));
        for byte in 0..0x80 {
            let is_plain = !matches!(byte, ..b' ' | b'"' | b'\\');
            let input = text(&char::from(byte).to_string());
            assert_eq!(canonicalize(input.as_bytes()).is_ok(), is_plain, "{input}");
        }
        assert_eq!(canonicalize(text(r"\/").as_bytes()).unwrap(), text("/"));
    }
}

#[test]
fn what_the_core_writes_is_canonical_and_reads_back() {
    let key = SigningKey::from_bytes(&[1; 32]).unwrap();
    let scope = ["\0\"\\", "a\nb", "plain", "😀"];
    let grant = || Delegation::new(key.public_key(), scope);
    let chain = Chain::issue(&key, grant()).unwrap();
    let written = chain.extend(&key, grant()).unwrap().to_json();
    assert_eq!(canonicalize(written.as_bytes()).unwrap(), written);

    let read: Value = serde_json::from_str(&written).unwrap();
    assert_eq!(read[1]["scope"], json!(scope));
    assert_eq!(read[1]["parent_id"], read[0]["credential_id"]);
    let again = Chain::from_json(written.as_bytes()).unwrap();
    assert_eq!(again.to_json(), written);
}
