//! A sealed task whose sender is known, and all that is gathered for it until it starts.

use zeroize::Zeroizing;

use super::authentication::Particulars;
use super::notary::Notary;
use super::opening::SignedHead;
use super::reply::ReplyWriter;
use super::upload::Upload;
use crate::callee::admission::Admitted;
use crate::callee::authenticated::Authenticated;
use crate::callee::denial::Denial;
use crate::callee::gateway::Separation;
use crate::callee::{Settings, Task};
use crate::caller::identity::{Identity, Origin};
use crate::credential::Chain;
use crate::offer::Offer;
use crate::receipt::content::Salts;
use crate::sealed::InnerRequest;
use crate::sealed::head::Commitments;

pub(super) struct Job {
    pub(super) request: Authenticated,
    pub(super) reply: ReplyWriter,
    pub(super) separation: Separation,
    particulars: Particulars,
    signed: SignedHead,

    // These two are known once the head has been judged.
    granted_chain: Option<Chain>,
    commitments: Option<Commitments>,

    // These three are known once the upload has ended.
    pub(super) http: Option<InnerRequest>,
    pub(super) payload: Option<Zeroizing<Vec<u8>>>,
    salts: Option<Salts>,
}

impl Job {
    pub(super) fn new(
        request: Authenticated,
        particulars: Particulars,
        signed: SignedHead,
        reply: ReplyWriter,
    ) -> Self {
        Self {
            request,
            reply,
            separation: Separation::default(),
            particulars,
            signed,
            granted_chain: None,
            commitments: None,
            http: None,
            payload: None,
            salts: None,
        }
    }

    pub(super) fn head_bytes(&self) -> u64 {
        self.signed.head.len() as u64
    }

    pub(super) fn wants_receipt(&self) -> bool {
        self.commitments.is_some()
    }

    /// Judges the head's grant and receipt, and returns the caller's offer for appraisal.
    pub(super) fn judge_head(&mut self, settings: &Settings) -> Result<Option<Offer>, Denial> {
        let head = &mut self.particulars;
        self.granted_chain = head.granted_chain(&self.request.intent.chain, settings)?;
        self.commitments = head.commitments(settings)?;
        head.possessed_offer()
    }

    /// Takes the content of a whole request.
    pub(super) fn take_content(&mut self, upload: &mut Upload) -> Result<(), Denial> {
        let salts = self.commitments.map(|asked| upload.check_against(asked));
        (self.http, self.payload) = (upload.http.take(), upload.payload.take());
        self.salts = salts.transpose()?;
        Ok(())
    }

    /// The task for the handler. From here on, any verdict has the receipt that was asked for.
    pub(super) fn start(
        &mut self,
        admitted: Admitted,
        checked_at: u64,
        settings: &Settings,
    ) -> Task {
        let (request, signed) = (&self.request, &self.signed);
        self.reply.notary = (self.salts.take())
            .map(|salts| Notary::new(signed, salts, request, checked_at, settings));
        let mut task = admitted.into_sealed_task(self.payload.take(), self.http.take());
        let origin = Origin {
            request_sha256: request.id,
            record_hash: task.record_hash.clone(),
        };
        task.identity = (self.granted_chain.take())
            .map(|chain| Identity::granted(chain, request.key.signer(), origin));
        task
    }
}
