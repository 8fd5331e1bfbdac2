//! The record of requests, in Redis or Valkey.

use std::fmt;
use std::sync::Mutex;
use std::time::Duration;

use ca2a_response::bridge::bad_input;
use ca2a_response::callee::{REDIS_SCRIPT, redis_keys};
use ca2a_response::{InvalidInput, Reason};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use redis::aio::MultiplexedConnection;
use redis::io::tcp::TcpSettings;
use redis::{AsyncConnectionConfig, Client, IntoConnectionInfo, RedisResult, Script};

use super::Store;
use crate::{BoxError, lock};

/// Just under the core's time for a command, so that a silent connection is noticed and replaced.
const TIMEOUT: Duration = Duration::from_millis(4500);

/// A store for many workers. It connects when it is first used, and again after a failure.
pub struct RedisStore {
    client: Client,
    script: Script,
    keys: [String; 4],
    connection: Mutex<Option<MultiplexedConnection>>,
    connecting: tokio::sync::Mutex<()>,
}

/// Why a command failed. It never quotes the server, which may quote the command.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RedisError {
    /// No command will succeed until an operator grants this.
    #[error("the store's Redis user has no permission to {0}")]
    Permission(String),
    /// Anything else, by its kind.
    #[error("Redis gave no result ({0})")]
    Other(String),
}

impl RedisStore {
    /// `url` is `redis://USER:PASSWORD@HOST:PORT/DB`, the same with `rediss` for TLS, or
    /// `unix:///PATH?user=USER&pass=PASSWORD&db=DB`. Only the host or the path is required.
    /// Agents that share a server need a `namespace` each.
    pub fn new(url: &str, namespace: &str) -> Result<Self, InvalidInput> {
        // The URL is not quoted, since it may hold a password.
        let sentence = "a Redis URL is redis://USER:PASSWORD@HOST:PORT/DB, the same with rediss, \
                        or unix:///PATH?user=USER&pass=PASSWORD&db=DB, and has no other options";
        let refusal = || bad_input(Reason::InvalidInput, sentence.into());
        Ok(Self {
            client: client_for(url).ok_or_else(refusal)?,
            script: Script::new(REDIS_SCRIPT),
            keys: redis_keys(namespace),
            connection: Mutex::default(),
            connecting: Default::default(),
        })
    }

    /// Tries, to no effect, every permission that the store needs.
    pub async fn check(&self) -> Result<(), RedisError> {
        self.run(vec!["check".into()]).await.map(drop)
    }

    async fn run(&self, command: Vec<String>) -> Result<Vec<String>, RedisError> {
        let reply = match self.try_once(&command).await {
            // The server may have restarted while we were idle. A repeat is safe: a claim that had
            // been granted counts as a copy, and so runs nothing.
            Err(error) if error.is_connection_dropped() => self.try_once(&command).await,
            reply => reply,
        };
        reply.map_err(|error| RedisError::of(&error))
    }

    async fn try_once(&self, command: &[String]) -> RedisResult<Vec<String>> {
        let mut connection = self.connect().await?;
        let reply = self
            .script
            .key(&self.keys[..])
            .arg(command)
            .invoke_async(&mut connection)
            .await;
        // After a failover, the server that we reached may have become a replica.
        let is_useless = |error: &redis::RedisError| {
            error.is_io_error()
                || error.is_unrecoverable_error()
                || error.code() == Some("READONLY")
        };
        if reply.as_ref().is_err_and(is_useless) {
            *lock(&self.connection) = None;
        }
        reply
    }

    async fn connect(&self) -> RedisResult<MultiplexedConnection> {
        let _one_at_a_time = self.connecting.lock().await;
        if let Some(connection) = lock(&self.connection).clone() {
            return Ok(connection);
        }
        let config = (AsyncConnectionConfig::new().set_connection_timeout(Some(TIMEOUT)))
            .set_response_timeout(Some(TIMEOUT));
        let connection = self
            .client
            .get_multiplexed_async_connection_with_config(&config)
            .await?;
        Ok(lock(&self.connection).insert(connection).clone())
    }
}

fn client_for(url: &str) -> Option<Client> {
    let url = redis::parse_redis_url(url)?;
    // The library ignores any other option, so `redis://host?db=3` would use database 0. The store
    // has one connection, which meets any `max_connections`.
    let options: &[&str] = match url.scheme().ends_with("unix") {
        true => &["db", "user", "pass", "protocol", "max_connections"],
        false => &["protocol", "max_connections"],
    };
    if !url.query_pairs().all(|(name, _)| options.contains(&&*name)) {
        return None;
    }
    let no_delay = TcpSettings::default().set_nodelay(true);
    Client::open(url.into_connection_info().ok()?.set_tcp_settings(no_delay)).ok()
}

impl Store for RedisStore {
    fn execute(&self, command: Vec<String>) -> BoxFuture<'_, Result<Vec<String>, BoxError>> {
        self.run(command).map(|reply| Ok(reply?)).boxed()
    }
}

impl RedisError {
    fn of(error: &redis::RedisError) -> Self {
        // The server's own words, or the script's.
        let detail = error.detail().unwrap_or_default().to_lowercase();
        let lacking = ["no permission to ", "no permissions to "]
            .into_iter()
            .find_map(|start| detail.split_once(start)?.1.split('.').next());
        match lacking {
            Some(action) => Self::Permission(action.into()),
            None => Self::Other(error.code().unwrap_or(error.category()).into()),
        }
    }
}

impl fmt::Debug for RedisStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RedisStore").finish_non_exhaustive()
    }
}
