use std::fmt;

use crate::failure::{Reason, UnauthenticatedReply};
use crate::json::Document;
use crate::shape::values::Bytes;

shape! {
    /// What came back from the legacy endpoint, whatever its status. **Anyone on the path could have
    /// written it**, so it has no assurance and says nothing about whether the task ran.
    #[derive(Clone, PartialEq, Eq)]
    #[non_exhaustive]
    pub struct LegacyReply as LegacyFields [output] {
        /// The HTTP status.
        pub unverified_status: u16,
        /// A JSON object, in canonical form.
        pub unverified_body: String as Bytes,
    }
}

impl LegacyReply {
    pub(super) fn read(status: u16, reply: &[u8]) -> Result<Self, UnauthenticatedReply> {
        let document = Document::parse(reply).map_err(UnauthenticatedReply::invalid_json)?;
        if !document.root().is_object() {
            let cause = "the reply is not a JSON object";
            return Err(UnauthenticatedReply::new(Reason::MalformedReply, cause));
        }
        Ok(Self {
            unverified_status: status,
            unverified_body: document.into_text().into_owned(),
        })
    }
}

impl fmt::Debug for LegacyReply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "LegacyReply(unverified status {})",
            self.unverified_status
        )
    }
}
