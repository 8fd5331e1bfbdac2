//! The status and headers that a proxy's client gets.

use ca2a_response::Authentication;
use ca2a_response::bridge::relay::{Logins, location_below, relayed_headers, relocated_challenge};
use ca2a_response::sealed::InnerResponse;
use http::Response;

use super::request::Asked;
use crate::sidecar::messages::{self, latin1, own_headers, stated_length, value_of};

pub(super) struct Head {
    pub response: InnerResponse,
    pub author: Authentication,
}

/// What the proxy changes in the body, which makes the headers that describe it stale. An `ETag`
/// still holds, since the same document is always rewritten in the same way.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Change {
    None,
    Bytes,
    BytesAndCoding,
}

impl Head {
    /// The length of the body that follows, if that is known.
    pub(super) fn body_length(&self, asked: &Asked) -> Option<u64> {
        if asked.method == "HEAD" || matches!(self.response.status, 204 | 304) {
            return Some(0);
        }
        value_of(&self.response.headers, "content-length")?
            .parse()
            .ok()
    }

    pub(super) fn for_client(
        self,
        change: Change,
        asked: &Asked,
        logins: &Logins,
    ) -> Option<Response<()>> {
        let Self {
            response:
                InnerResponse {
                    status,
                    headers: given,
                    ..
                },
            author,
        } = self;
        let mut headers = own_headers([
            ("assurance", Some(author.assurance.as_str())),
            ("measurement", author.measurement.as_deref()),
            ("peer-key", Some(&author.peer_key.to_string())),
            ("request-sha256", Some(&hex::encode(author.request_sha256))),
        ]);
        headers.extend(stated_length(status, &given).filter(|_| change == Change::None));
        let places = &asked.places;
        for (name, value) in relayed_headers(given)? {
            headers.push(match &*name {
                "content-digest" | "repr-digest" if change != Change::None => continue,
                "content-encoding" if change == Change::BytesAndCoding => continue,
                "www-authenticate" => (name, relocated_challenge(&value, places)),
                "location" => match location_below(
                    &latin1(&value),
                    &places.agent_url,
                    &asked.target,
                    &places.proxy_url,
                ) {
                    Some(own) => (name, own),
                    None if !(300..400).contains(&status) || logins.is_ended_by(status, &value) => {
                        (name, value)
                    }
                    // A client would follow it with the same request, in the clear.
                    None => ("ca2a-refused-location".into(), value),
                },
                _ => (name, value),
            });
        }
        messages::head(status, headers)
    }
}
