//! What the client does to its connections, seen from a relay in front of an agent.

use ca2a_response::{CallError, Identity, Reason};
use ca2a_response_tokio::{Client, ClientBuilder};
use futures_util::FutureExt;
use tokio::io::{self, AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{mpsc, oneshot};

use crate::agent::{Agent, ending, task};

/// Far more than the sockets' buffers hold.
const LARGE: usize = 32 << 20;

struct Relay {
    agent: Agent,
    listener: TcpListener,
}

impl Relay {
    async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let agent = Agent::callee();
        Self { agent, listener }
    }

    fn builder(&self) -> ClientBuilder {
        let url = format!("http://{}", self.listener.local_addr().unwrap());
        Client::builder(&url, self.agent.trust()).identity(self.agent.identity())
    }

    async fn accept(&self) -> (TcpStream, TcpStream) {
        let (caller, _) = self.listener.accept().await.unwrap();
        let agent = TcpStream::connect(self.agent.url().trim_start_matches("http://"));
        (caller, agent.await.unwrap())
    }

    /// Passes GETs on, and returns the connection on which a POST begins.
    async fn until_the_task(&self) -> TcpStream {
        let (mut caller, mut agent) = self.accept().await;
        let (mut request, mut reply) = ([0; 4096], [0; 4096]);
        loop {
            tokio::select! {
                length = caller.read(&mut request) => match &request[..length.unwrap()] {
                    bytes if bytes.starts_with(b"POST") => return caller,
                    bytes => agent.write_all(bytes).await.unwrap(),
                },
                length = agent.read(&mut reply) => {
                    caller.write_all(&reply[..length.unwrap()]).await.unwrap();
                }
            }
        }
    }
}

#[tokio::test]
async fn a_cancelled_upload_stops() {
    let relay = Relay::start().await;
    let client = relay.builder().build().unwrap();
    let mut call = client.send_sealed_task(task("echo", vec![0; LARGE]));
    let mut connection = tokio::select! {
        outcome = &mut call => panic!("{outcome:?}"),
        connection = relay.until_the_task() => connection,
    };
    assert_eq!(ending(&call.cancel()), ("lost", Some(Reason::Cancelled)));
    let rest = io::copy(&mut connection, &mut io::sink()).await.unwrap();
    assert!(rest < LARGE as u64 / 2, "{rest}");
}

#[tokio::test]
async fn an_answer_is_read_though_the_upload_was_cut_off() {
    let relay = Relay::start().await;
    let client = relay.builder().build().unwrap();
    let refuse = async {
        let answer = b"HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n";
        relay
            .until_the_task()
            .await
            .write_all(answer)
            .await
            .unwrap();
    };
    match tokio::join!(
        client.send_sealed_task(task("echo", vec![0; LARGE])),
        refuse
    )
    .0
    {
        Err(CallError::UnauthenticatedReply(reply)) => {
            assert_eq!(reply.unverified_status(), Some(413));
        }
        other => panic!("{other:?}"),
    }
}

#[tokio::test]
async fn a_connection_that_closes_before_the_task_is_replaced() {
    let relay = Relay::start().await;
    let (chain, key) = (relay.agent.chain.clone(), relay.agent.key.clone());
    let identity = Identity::with_host_signer(chain, key.public_key()).unwrap();

    // The signer runs between the handshake and the task, and waits for the closing.
    let (is_signing, mut signings) = mpsc::unbounded_channel();
    let sign = move |bytes: Vec<u8>| {
        let (go_on, closed) = oneshot::channel();
        is_signing.send(go_on).unwrap();
        let signature = key.sign(&bytes).into();
        closed.map(|_| Ok(signature))
    };
    let client = relay
        .builder()
        .identity(identity)
        .signer(sign)
        .build()
        .unwrap();
    let serve = async {
        let (mut caller, mut agent) = relay.accept().await;
        let go_on = tokio::select! {
            result = io::copy_bidirectional(&mut caller, &mut agent) => panic!("{result:?}"),
            go_on = signings.recv() => go_on.unwrap(),
        };
        caller.shutdown().await.unwrap();
        assert_eq!(io::copy(&mut caller, &mut io::sink()).await.unwrap(), 0);
        go_on.send(()).unwrap();
        let (mut caller, mut agent) = relay.accept().await;
        io::copy_bidirectional(&mut caller, &mut agent).await
    };
    tokio::select! {
        outcome = client.send_sealed_task(task("echo", "")) => drop(outcome.unwrap()),
        result = serve => panic!("{result:?}"),
    }
}
