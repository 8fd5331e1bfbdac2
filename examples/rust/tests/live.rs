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

    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    fs::write(folder.join("chain.json"), peer["chain"].to_string()).unwrap();
    fs::write(folder.join("caller.pem"), text("holder_pem")).unwrap();
    let [right, wrong] = ["channel_key", "root_key"].map(|key| {
        fs::write(folder.join("agent.pub"), text(key)).unwrap();
        Command::new(env!("CARGO_BIN_EXE_ca2a-response-example"))
            .arg(text("reference_url"))
            .current_dir(folder)
            .output()
            .unwrap()
    });
    // Waiting closes its input, which stops it.
    launcher.wait().unwrap();

    assert!(
        right.stdout.starts_with(b"pinned: {\"accepted\":true"),
        "{right:?}"
    );
    assert!(
        String::from_utf8_lossy(&wrong.stderr).contains("NotSent"),
        "{wrong:?}"
    );
}

#[test]
fn it_is_the_manuals_program() {
    let (_, program) = include_str!("../src/main.rs").split_once("\n\n").unwrap();
    let page = include_str!("../../../docs/rust.md");
    assert!(page.contains(&format!("```rust,no_run\n{program}```")));
}
