//! AMD's certificates and Intel's collateral for this host.

use std::str::FromStr;
use std::sync::Arc;

use ca2a_response::InvalidInput;
use ca2a_response::bridge::base_url;
use ca2a_response::bridge::hardware::{Carried, sev_snp, tdx};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode, utf8_percent_encode};

use super::error::{Result, bad_setting};
use super::renewed::Renewed;
use super::{now, service};
use crate::Roots;

const AMD_URL: &str = "https://kdsintf.amd.com";
const INTEL_URL: &str = "https://api.trustedservices.intel.com";
const INTEL_ROOT_CRL_URL: &str =
    "https://certificates.trustedservices.intel.com/IntelSGXRootCA.der";
const MIRRORED_ROOT_CRL_PATH: &str = "/sgx/certification/v4/rootcacrl";
const NOT_IN_A_QUERY: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>');

/// Where [`Endorsements`] are fetched from. By default that is AMD or Intel.
#[derive(Clone, Debug, Default)]
pub struct EndorsementsOptions {
    /// The base URL of a service to ask instead of AMD's or Intel's, with the same paths, such
    /// as Intel's PCCS. It may have a path but no query, and must serve the chosen edition.
    pub mirror: Option<String>,
    /// Where Intel's root CRL is. By default Intel has it, or the mirror.
    pub root_crl_url: Option<String>,
    /// `milan`, `genoa` or `turin`, for firmware whose reports do not name the processor.
    pub product: Option<String>,
    /// Which edition of Intel's collateral to fetch.
    pub tcb_update: TcbUpdate,
    /// The authorities to trust for HTTPS.
    pub roots: Roots,
}

/// Intel's two current editions of collateral.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TcbUpdate {
    /// Gives hosts time to install a fix, commonly a year, before it rates them out of date.
    #[default]
    Standard,
    /// Expects a fix as soon as Intel has disclosed it.
    Early,
}

impl FromStr for TcbUpdate {
    type Err = InvalidInput;

    fn from_str(name: &str) -> Result<Self, InvalidInput> {
        match name {
            "standard" => Ok(Self::Standard),
            "early" => Ok(Self::Early),
            _ => Err(bad_setting("the TCB update is standard or early")),
        }
    }
}

/// Fetches what vouches for this host, keeps it in memory and renews it, for offers to carry.
/// Clones share what is kept.
///
/// Nothing is fetched if an SEV-SNP host hands its guest the whole chain, and a VLEK always comes
/// from the host. New firmware on such a host is noticed at the next handshake.
///
/// After a day, or half of their remaining life if that is shorter, the next handshake renews the
/// endorsements in the background. If that fails, a warning is logged and the old ones serve until
/// they expire. A failed fetch is not repeated for 10 seconds. Intel's collateral is verified
/// against this host's own quote, so a bad reply counts as a failed fetch.
///
/// A request may take 10 seconds, and its reply may have 1 MiB. It uses no proxy and follows no
/// redirect. After a 429, or a 503 with `Retry-After`, it waits as long as that header says, or
/// else 1 to 10 seconds, and asks again. It waits two minutes at most. If the service wants longer,
/// the fetch fails at once, and is not repeated until that time is over or an hour has passed. A
/// fetch outlives a handshake that times out, and serves the next one.
#[derive(Clone, Debug)]
pub struct Endorsements {
    source: Arc<Source>,
    pem: Arc<Renewed<String>>,
}

#[derive(Debug)]
struct Source {
    amd_url: String,
    intel_url: String,
    root_crl_url: String,
    product: Option<String>,
    update: tdx::Update,
    roots: Roots,
}

impl Endorsements {
    /// Checks the options. Nothing is fetched until an attester needs it.
    pub fn new(options: EndorsementsOptions) -> Result<Self, InvalidInput> {
        let product = options.product;
        if !matches!(product.as_deref(), None | Some("milan" | "genoa" | "turin")) {
            return Err(bad_setting("the product is milan, genoa or turin"));
        }
        let mirror = (options.mirror.map(|url| base_url("the mirror", &url))).transpose()?;
        let source = Source {
            root_crl_url: match (options.root_crl_url, &mirror) {
                (Some(url), _) => file_url("the root CRL's URL", &url)?,
                (None, Some(mirror)) => format!("{mirror}{MIRRORED_ROOT_CRL_PATH}"),
                (None, None) => INTEL_ROOT_CRL_URL.into(),
            },
            amd_url: mirror.as_deref().unwrap_or(AMD_URL).into(),
            intel_url: mirror.as_deref().unwrap_or(INTEL_URL).into(),
            product,
            update: match options.tcb_update {
                TcbUpdate::Standard => tdx::Update::Standard,
                TcbUpdate::Early => tdx::Update::Early,
            },
            roots: options.roots,
        };
        Ok(Self {
            source: Arc::new(source),
            pem: Arc::new(Renewed::new()),
        })
    }

    /// `host_table` has the certificates that the host supplies, if any.
    pub(super) fn for_sev_snp(&self, report: &[u8], host_table: Vec<u8>) -> Result<Vec<u8>> {
        let (_, signer) = sev_snp::describe(report)?;
        let report = report.to_vec();
        self.carried(signer, move |source| source.chain(&report, host_table))
    }

    pub(super) fn for_tdx(&self, quote: &[u8]) -> Result<Vec<u8>> {
        let paths = tdx::paths(quote, self.source.update)?;
        let (subject, quote) = (paths.concat(), quote.to_vec());
        self.carried(subject, move |source| source.collateral(&quote, &paths))
    }

    fn carried(
        &self,
        subject: String,
        fetch: impl FnOnce(&Source) -> Result<Carried> + Send + 'static,
    ) -> Result<Vec<u8>> {
        let source = Arc::clone(&self.source);
        let fetch = move || fetch(&source).map(|carried| (carried.pem, carried.lapses_at));
        Ok(self.pem.get(subject, fetch)?.into_bytes())
    }
}

// A service may issue its reply while we wait, so each reads the time after the last reply.
impl Source {
    fn chain(&self, report: &[u8], host_table: Vec<u8>) -> Result<Carried> {
        // Some hosts supply the whole chain, some a VLEK alone, and some nothing.
        let mut files = vec![host_table];
        if let Ok(whole) = sev_snp::carry(report, &files, now().as_secs()) {
            return Ok(whole);
        }
        for path in sev_snp::paths(report, self.product.as_deref())? {
            files.push(self.file(&format!("{}{path}", self.amd_url))?);
        }
        Ok(sev_snp::carry(report, &files, now().as_secs())?)
    }

    fn collateral(&self, quote: &[u8], paths: &[String; 3]) -> Result<Carried> {
        let [tcb_info, qe_identity, pck_crl] = paths;
        let replies = [
            self.signed(tcb_info)?,
            self.signed(qe_identity)?,
            self.signed(pck_crl)?,
        ];
        let root_crl = self.file(&self.root_crl_url)?;
        Ok(tdx::carry(quote, &replies, &root_crl, now().as_secs())?)
    }

    fn file(&self, url: &str) -> Result<Vec<u8>> {
        Ok(service::request(url, None, &self.roots)?.into_body().into())
    }

    fn signed(&self, path: &str) -> Result<tdx::Fetched> {
        let reply = service::request(&format!("{}{path}", self.intel_url), None, &self.roots)?;
        // Each service and each document has a name of its own for this header.
        let issuer_chain = (reply.headers().iter())
            .find(|(name, _)| name.as_str().ends_with("issuer-chain"))
            .map(|(_, chain)| percent_decode(chain.as_bytes()).decode_utf8_lossy().into());
        Ok(tdx::Fetched {
            issuer_chain: issuer_chain.unwrap_or_default(),
            body: reply.into_body().into(),
        })
    }
}

/// The URL of a single file, which unlike a base URL may have a query.
fn file_url(name: &str, url: &str) -> Result<String, InvalidInput> {
    let (start, query) = url.split_at(url.find('?').unwrap_or(url.len()));
    let query = utf8_percent_encode(query, NOT_IN_A_QUERY);
    Ok(format!("{}{query}", base_url(name, start)?))
}
