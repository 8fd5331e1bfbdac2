//! Joining verified receipts into trees of calls.

use std::collections::BTreeMap;

use crate::credential::{Chain, Credential};
use crate::crypto;

shape! {
    /// What ties a verified receipt to others.
    #[derive(Clone, Debug, PartialEq, Eq)]
    #[non_exhaustive]
    pub struct Link as LinkFields [input output] {
        /// The digest of its request.
        pub request_sha256: [u8; 32] as String,
        /// The request that it claims to follow from. Only [`lineage`] says whether it does.
        pub parent_request_sha256: Option<[u8; 32]> as Option<String>,
        pub(crate) chain_sha256: [u8; 32] as String,
        pub(crate) granted_chain_sha256: Option<[u8; 32]> as Option<String>,
    }
}

impl Link {
    pub(super) fn new(
        request_sha256: [u8; 32],
        parent_request_sha256: Option<[u8; 32]>,
        chain: &Chain,
        grant: Option<Credential>,
    ) -> Self {
        let digest = |chain: &Chain| crypto::sha256(chain.to_json().as_bytes());
        Self {
            request_sha256,
            parent_request_sha256,
            chain_sha256: digest(chain),
            granted_chain_sha256: grant.map(|grant| digest(&chain.followed_by(grant))),
        }
    }
}

/// Where a receipt stands among others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parent {
    /// It claims no parent.
    None,
    /// It was made under the grant of the receipt at this index, and names that one.
    Proven(usize),
    /// It claims a parent that is not among the others, or whose grant it was not made under.
    Unproven,
}

/// Each receipt's parent, in the same order. A child's chain is longer than its parent's, so there
/// is no cycle. **Nothing shows that a lineage is complete.**
pub fn lineage(links: &[Link]) -> Vec<Parent> {
    let places = links.iter().enumerate().rev();
    let by_digest: BTreeMap<_, _> = places.map(|(at, link)| (link.request_sha256, at)).collect();
    let parent_of = |child: &Link| {
        let Some(claimed) = &child.parent_request_sha256 else {
            return Parent::None;
        };
        (by_digest.get(claimed))
            .filter(|at| links[**at].granted_chain_sha256 == Some(child.chain_sha256))
            .map_or(Parent::Unproven, |at| Parent::Proven(*at))
    };
    links.iter().map(parent_of).collect()
}

shape! { [output] struct ParentFields {
    index: Option<u64>,
    is_unproven: bool,
}}

crossings! {
    Parent => ParentFields: |parent| ParentFields {
        index: match parent {
            Parent::Proven(index) => Some(index as u64),
            Parent::None | Parent::Unproven => None,
        },
        is_unproven: parent == Parent::Unproven,
    };
}
