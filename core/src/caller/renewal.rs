//! Getting new terms from an appraised key, with no new evidence.

use std::sync::Arc;
use std::time::Duration;

use super::agent::Agent;
use crate::clock::{Clock, Deadline};
use crate::failure::NotSent;
use crate::json::Document;
use crate::keys::ChannelKey;
use crate::message::SEALED_PATH;

/// A renewal waits for no attester. If it takes this long, its connection is most likely dead, and
/// the call should have time left for a handshake.
const TIMEOUT: Duration = Duration::from_secs(5);

pub(super) struct Renewal {
    agent: Agent,
    fresh: ChannelKey,
    deadline: Deadline,
}

impl Renewal {
    pub(super) fn new(agent: Agent, clock: Arc<dyn Clock>) -> Result<Self, NotSent> {
        Ok(Self {
            agent,
            fresh: ChannelKey::generate()?,
            deadline: Deadline::from_now(TIMEOUT, clock)?,
        })
    }

    pub(super) fn path(&self) -> String {
        let (callee, fresh) = (self.agent.peer.key, self.fresh.public);
        format!("{SEALED_PATH}?callee={callee}&key={fresh}")
    }

    pub(super) fn remaining(&mut self) -> Duration {
        self.deadline.check().unwrap_or_default()
    }

    /// The agent with its new terms. A failure has no cause, since a handshake follows any.
    pub(super) fn read_reply(self, status: u16, reply: &[u8]) -> Option<Agent> {
        let reply = Document::parse(reply).ok().filter(|_| status == 200)?;
        let peer = self.agent.peer.clone();
        let renewed = Agent::with_terms(peer, reply.root(), &self.fresh, &self.deadline).ok()?;
        let is_usable =
            renewed.peer.signer == self.agent.peer.signer && renewed.check_fresh().is_ok();
        is_usable.then_some(Agent {
            signer_offer: self.agent.signer_offer,
            ..renewed
        })
    }
}
