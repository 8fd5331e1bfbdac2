//! Key files, and keeping secrets out of what gets printed.

use ca2a_response::*;

use crate::host::*;

/// The example in RFC 8410, section 10.3.
const PEM: &str = "-----BEGIN PRIVATE KEY-----
MC4CAQAwBQYDK2VwBCIEINTuctv5E1hK1bbY8fdp+K06/nwoy/HU++CXqI9EdVhC
-----END PRIVATE KEY-----
";
const SEED: &str = "d4ee72dbf913584ad5b6d8f1f769f8ad3afe7c28cbf1d4fbe097a88f44755842";

/// The same section's second example: the same key, with an attribute and its public key.
const PEM_WITH_EXTRAS: &str = "-----BEGIN PRIVATE KEY-----
MHICAQEwBQYDK2VwBCIEINTuctv5E1hK1bbY8fdp+K06/nwoy/HU++CXqI9EdVhC
oB8wHQYKKoZIhvcNAQkJFDEPDA1DdXJkbGUgQ2hhaXJzgSEAGb9ECWmEzf6FQbrB
Z9w7lshQhqowtrbLDFw4rXAxZuE=
-----END PRIVATE KEY-----
";

#[test]
fn a_key_file_reads_the_same_however_it_was_saved() {
    for file in [
        PEM,
        PEM_WITH_EXTRAS,
        &format!("\u{feff}{}", PEM.replace('\n', "\r\n")),
        &format!("my key\n\n  {}", PEM.replace('\n', " \n\n  ")),
    ] {
        assert_eq!(
            *SigningKey::parse(file.as_bytes()).unwrap().to_pem(),
            PEM,
            "{file}"
        );
    }
    for file in [SEED, &format!("\u{feff}{}\r\n", SEED.to_uppercase())] {
        assert_eq!(
            *SigningKey::import_hex(file.as_bytes()).unwrap().to_pem(),
            PEM
        );
    }
    let key = ChannelKey::generate().unwrap();
    assert_eq!(
        ChannelKey::parse(key.to_pem().as_bytes())
            .unwrap()
            .public_key(),
        key.public_key()
    );
}

#[test]
fn a_wrong_key_file_says_what_it_is() {
    let utf16: Vec<_> = format!("\u{feff}{SEED}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for (file, cause) in [
        (
            ChannelKey::generate().unwrap().to_pem().as_bytes(),
            "Ed25519",
        ),
        (PEM.replace("PRIVATE", "PUBLIC").as_bytes(), "public key"),
        (
            PEM.replace("PRIVATE", "ENCRYPTED PRIVATE").as_bytes(),
            "encrypted",
        ),
        (PEM.replace("MC4C", "").as_bytes(), "well-formed"),
        (PEM.replace("dVhC", "").as_bytes(), "well-formed"),
        (PEM.repeat(2).as_bytes(), "well-formed"),
        (&PEM.as_bytes()[..90], "well-formed"),
        (&SEED.as_bytes()[1..], "64 hex digits"),
        (&utf16, "UTF-8"),
    ] {
        let error = SigningKey::parse(file).unwrap_err();
        assert_eq!(error.reason(), Reason::InvalidKey);
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn debug_output_has_no_secret() {
    let mut options = CallerOptions::new(TestClock::new());
    options
        .headers
        .push(("Authorization".into(), "abababab".into()));
    let mut task = named("r");
    task.payload = Some(vec![0xab; 32]);
    let caller = Caller::new(
        "http://a",
        identity(&[0xab]),
        Trust::unattested(),
        options.clone(),
    );
    let started = caller.as_ref().unwrap().send_task(task.clone());
    let channel = ChannelKey::from_bytes(&[0xab; 32]);

    let printed = format!("{options:?} {task:?} {caller:?} {started:?} {channel:?}");
    assert!(
        !printed.contains("abababab") && !printed.contains("171, 171, 171"),
        "{printed}"
    );
}

#[test]
fn a_public_key_reads_as_editors_save_it() {
    let key = ChannelKey::generate().unwrap().public_key();
    let saved = format!("\u{feff}{}\r\n", key.to_string().to_uppercase());
    assert_eq!(saved.parse(), Ok(key));
}
