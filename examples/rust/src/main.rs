//! The program in docs/rust.md. It sends one task to the agent whose URL is its argument.

use std::{env, fs};

use ca2a_response::{Chain, ChannelPublicKey, Identity, SigningKey, Task, Trust};
use ca2a_response_tokio::{BoxError, Client};

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let url = env::args().nth(1).ok_or("give the agent's URL")?;
    let chain = Chain::from_json(&fs::read("chain.json")?)?;
    let identity = Identity::new(chain, SigningKey::parse(&fs::read("caller.pem")?)?)?;
    let trust = Trust::pinned_keys([ChannelPublicKey::parse(&fs::read("agent.pub")?)?])?;
    let client = Client::new(&url, identity, trust)?;

    let mut task = Task::new("read");
    task.payload = Some("hello".into());
    let reply = client.send_task(task).await?;
    let assurance = reply.authentication().assurance;
    println!("{}: {}", assurance.as_str(), reply.body());
    Ok(())
}
