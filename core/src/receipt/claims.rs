//! What an agent signs: its claims, in a compact JWS that any JOSE library can check.

use super::content::{Commitment, Committer, Content, Salts};
use crate::encoding::{from_base64url, to_base64url};
use crate::json::{self, Document, Value};
use crate::keys::VerifyingKey;

const HEADER: &[u8] = br#"{"alg":"EdDSA","typ":"ca2a-response-receipt+jwt"}"#;

#[derive(PartialEq, Eq)]
pub(crate) struct Claims {
    pub(crate) signer: VerifyingKey,
    /// When the agent last checked the chain before the task started, in Unix seconds.
    pub(crate) issued_at: u64,
    pub(crate) request_sha256: [u8; 32],
    pub(crate) status: u16,
    pub(crate) code: Option<String>,
    pub(crate) http_status: Option<u16>,
    pub(crate) output: Commitment,
    pub(crate) response: Option<Commitment>,
    pub(crate) body: Commitment,
}

/// What both ends note of a reply as it passes, so that each can work its claims out.
pub(crate) struct Transcript {
    pub(crate) salts: Salts,
    signer: VerifyingKey,
    request_sha256: [u8; 32],
    output: Committer,
    response: Option<(u16, Commitment)>,
}

impl Transcript {
    pub(crate) fn new(salts: Salts, signer: VerifyingKey, request_sha256: [u8; 32]) -> Self {
        Self {
            output: Committer::new(salts.of(Content::Output)),
            salts,
            signer,
            request_sha256,
            response: None,
        }
    }

    pub(crate) fn add_output(&mut self, piece: &[u8]) {
        self.output.add(piece);
    }

    pub(crate) fn add_response(&mut self, status: u16, record: &[u8]) {
        self.response = Some((status, self.salts.commit(Content::Response, record)));
    }

    /// The claims for a verdict with this status and this canonical body.
    pub(crate) fn claims(&self, issued_at: u64, status: u16, body: &str) -> Claims {
        let error = (Value::of_canonical(body).member("error")).filter(|_| status != 200);
        Claims {
            signer: self.signer,
            issued_at,
            request_sha256: self.request_sha256,
            status,
            code: error.and_then(|error| error.member("code")?.owned_string()),
            http_status: self.response.map(|(status, _)| status),
            output: self.output.clone().finish(),
            response: self.response.map(|(_, commitment)| commitment),
            body: self.salts.commit(Content::Body, body.as_bytes()),
        }
    }
}

json::members! {
    struct ClaimMembers { iss, iat, request_sha256, status, code, http_status, output, response, body }
}

impl Claims {
    #[cfg(feature = "callee")]
    pub(crate) fn sign(&self, signer: &crate::keys::SigningKey) -> String {
        use json::Field;

        let http_status = self.http_status.map(u64::from);
        let claims = json::object(&[
            ("iss", Field::Hex(&self.signer.0)),
            ("iat", Field::Integer(self.issued_at)),
            ("request_sha256", Field::Hex(&self.request_sha256)),
            ("status", Field::Integer(self.status.into())),
            ("code", Field::text_or_null(self.code.as_deref())),
            (
                "http_status",
                http_status.map_or(Field::Null, Field::Integer),
            ),
            ("output", Field::Hex(&self.output)),
            ("response", Field::hex_or_null(self.response.as_ref())),
            ("body", Field::Hex(&self.body)),
        ]);
        let signed = [to_base64url(HEADER), to_base64url(claims.as_bytes())].join(".");
        let signature = to_base64url(&signer.sign(signed.as_bytes()));
        [signed, signature].join(".")
    }

    fn read(json: &[u8]) -> Option<Self> {
        let document = Document::exactly(json)?;
        let given = ClaimMembers::of(document.root()).filter(|given| !given.has_others)?;
        let status = |value: Value<'_>| u16::try_from(value.unsigned()?).ok();
        let claims = Self {
            signer: VerifyingKey(given.iss?.lowercase_hex()?),
            issued_at: given.iat?.unsigned()?,
            request_sha256: given.request_sha256?.lowercase_hex()?,
            status: status(given.status?)?,
            code: given.code?.nullable(Value::owned_string)?,
            http_status: given.http_status?.nullable(status)?,
            output: given.output?.lowercase_hex()?,
            response: given.response?.nullable(Value::lowercase_hex)?,
            body: given.body?.lowercase_hex()?,
        };
        let is_outcome = matches!((claims.status, &claims.code), (200, None) | (400..=599, _));
        let has_response = (claims.http_status, claims.response);
        let is_response = matches!(has_response, (None, None) | (Some(200..=599), Some(_)));
        (is_outcome && is_response).then_some(claims)
    }
}

/// A JWS that is well formed. Its signature has not been checked.
pub(crate) struct Jws {
    pub(crate) claims: Claims,
    signed: String,
    signature: [u8; 64],
}

impl Jws {
    pub(crate) fn read(text: &str) -> Option<Self> {
        // Each part has one spelling, so that no byte of a receipt can change unnoticed.
        let decode = |part: &str| from_base64url(part).filter(|bytes| to_base64url(bytes) == part);
        let (signed, signature) = text.rsplit_once('.')?;
        let (header, claims) = signed.split_once('.')?;
        decode(header).filter(|header| header == HEADER)?;
        Some(Self {
            claims: Claims::read(&decode(claims)?)?,
            signed: signed.into(),
            signature: decode(signature)?.try_into().ok()?,
        })
    }

    /// Whether `signer` signed it, about the request that has this digest.
    pub(crate) fn is_by(&self, signer: VerifyingKey, request_sha256: &[u8; 32]) -> bool {
        (self.claims.signer, &self.claims.request_sha256) == (signer, request_sha256)
            && signer.verifies(self.signed.as_bytes(), &self.signature)
    }
}
