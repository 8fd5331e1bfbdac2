//! Reading a compressed body as the app will. Express inflates JSON and forms without being asked.

use std::io::Read;

use flate2::bufread::{MultiGzDecoder, ZlibDecoder};
use zeroize::Zeroizing;

use super::body::{self, Ambiguity};
use crate::sealed::InnerRequest;

const MAX_INFLATED_BYTES: u64 = 16 << 20;
const UNREADABLE: Ambiguity = "a compressed body that is not gzip or deflate of at most 16 MiB";

/// Whether an app's own parser may inflate the body, and find fields in it.
pub(super) fn hides_fields(request: &InnerRequest) -> bool {
    let has_fields = body::declares(request, "json") || body::is_form(request);
    has_fields && body::is_compressed(request)
}

/// The same request, had it not been compressed.
pub(super) fn undo(
    request: &InnerRequest,
    body: &[u8],
) -> Result<(InnerRequest, Zeroizing<Vec<u8>>), Ambiguity> {
    let codings = Vec::from_iter(request.values("content-encoding"));
    let decoder: Box<dyn Read> = match codings.join(",").trim() {
        "gzip" | "x-gzip" => Box::new(MultiGzDecoder::new(body)),
        "deflate" => Box::new(ZlibDecoder::new(body)),
        _ => return Err(UNREADABLE),
    };
    let mut bounded = decoder.take(MAX_INFLATED_BYTES + 1);
    let mut inflated = Zeroizing::new(Vec::new());
    if bounded.read_to_end(&mut inflated).is_err() || bounded.limit() == 0 {
        return Err(UNREADABLE);
    }
    let mut plain = request.clone();
    (plain.headers).retain(|(name, _)| name != "content-encoding");
    Ok((plain, inflated))
}
