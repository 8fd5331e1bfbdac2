//! Sends one task to a pinned agent. Arguments: URL AGENT_KEY CHAIN_FILE KEY_FILE.

use std::error::Error;
use std::{env, fs};

use ca2a_response::{
    Caller, CallerOptions, Chain, Completion, Identity, SigningKey, SystemClock, Task, Trust,
};
use ca2a_response_example::drive;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let [url, agent_key, chain_file, key_file] = &arguments[..] else {
        return Err("expected URL AGENT_KEY CHAIN_FILE KEY_FILE".into());
    };
    let chain = Chain::from_json(&fs::read(chain_file)?)?;
    let identity = Identity::new(chain, SigningKey::parse(&fs::read(key_file)?)?)?;
    let trust = Trust::pinned_keys([agent_key.parse()?])?;
    let caller = Caller::new(
        url,
        identity,
        trust,
        CallerOptions::new(SystemClock::shared()),
    )?;

    let mut task = Task::new("read");
    task.payload = Some(b"only the agent can read this".to_vec());
    let outcome = caller
        .send_task(task)
        .and_then(|call| drive(call, |_| true));
    let completion = outcome.map_err(|error| {
        format!(
            "{} (execution: {}): {error}",
            error.outcome(),
            error.execution().as_str()
        )
    })?;
    let Completion::Accepted(reply) = completion else {
        return Err("a base call ends in an acceptance".into());
    };
    println!(
        "accepted (assurance: {})",
        reply.authentication().assurance.as_str()
    );
    Ok(())
}
