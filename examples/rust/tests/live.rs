//! The example program calls the live reference.

use std::io::{BufRead as _, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

#[test]
fn it_is_accepted_under_the_right_key_alone() {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let mut launcher = Command::new(repository.join("build/venv/bin/python"))
        .arg(repository.join("tests/peer/launch.py"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let line = BufReader::new(launcher.stdout.take().unwrap())
        .lines()
        .next()
        .unwrap();
    let peer: serde_json::Value = serde_json::from_str(&line.unwrap()).unwrap();
    let text = |name: &str| peer[name].as_str().unwrap();

    let files = ["chain.json", "key.pem"].map(|f| Path::new(env!("CARGO_TARGET_TMPDIR")).join(f));
    fs::write(&files[0], peer["chain"].to_string()).unwrap();
    fs::write(&files[1], text("holder_pem")).unwrap();
    let [right, wrong] = ["channel_key", "root_key"].map(|key| {
        let mut example = Command::new(env!("CARGO_BIN_EXE_ca2a-response-example"));
        example
            .args([text("reference_url"), text(key)])
            .args(&files)
            .output()
            .unwrap()
    });
    // Waiting closes its input, which stops it.
    launcher.wait().unwrap();

    assert_eq!(right.stdout, b"accepted (assurance: pinned)\n", "{right:?}");
    assert!(
        String::from_utf8_lossy(&wrong.stderr).contains("not_sent"),
        "{wrong:?}"
    );
}
