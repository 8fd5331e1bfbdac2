//! The native attesters. A setting that is `None` keeps its default.

use std::fmt::{Debug, Write as _};
use std::path::PathBuf;
use std::sync::LazyLock;

use ca2a_response::Reason;
use ca2a_response::bridge::Cross as _;
use ca2a_response::bridge::shapes::{BindingFields, EvidenceFields};
use ca2a_response_tokio::Roots;
use ca2a_response_tokio::attesters::{
    self, AzureAttester, AzureOptions, EndorsementsOptions, SevSnpAttester, Tcti, TdxAttester,
    TpmAttester, TpmOptions, TsmOptions,
};
use pyo3::prelude::*;
use tracing::field::Field;
use tracing::{Dispatch, Event, Level, Subscriber, dispatcher};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt as _};

use crate::argument::{self, optional_text};
use crate::error::{Error, Result};
use crate::input::read;
use crate::output::{Any, ToPython as _};

/// The module of the Python faces, and the name of their logger.
const FACES: &str = "ca2a_response.attesters";

/// In force only during an attester's work, which leaves the global subscriber to the command.
static LOG: LazyLock<Dispatch> =
    LazyLock::new(|| tracing_subscriber::registry().with(PythonLogger).into());

#[pyclass(frozen, module = "ca2a_response._native")]
pub struct Endorsements(attesters::Endorsements);

#[pymethods]
impl Endorsements {
    #[new]
    fn new(
        mirror: Option<&Any<'_>>,
        root_crl_url: Option<&Any<'_>>,
        product: Option<&Any<'_>>,
        tcb_update: &Any<'_>,
        roots_pem: Option<&str>,
    ) -> Result<Self> {
        let roots = roots_pem.map(|pem| Roots::from_pem(pem.as_bytes()));
        Ok(Self(attesters::Endorsements::new(EndorsementsOptions {
            mirror: optional_text("the mirror", mirror)?,
            root_crl_url: optional_text("the root CRL's URL", root_crl_url)?,
            product: optional_text("the product", product)?,
            tcb_update: argument::text("the TCB update", tcb_update)?.parse()?,
            roots: roots.transpose()?.unwrap_or_default(),
        })?))
    }
}

#[pyclass(frozen, module = "ca2a_response._native")]
pub struct Attester(Box<dyn attesters::Attester>);

#[pymethods]
impl Attester {
    #[staticmethod]
    fn sev_snp(endorsements: Option<&Endorsements>, tsm_path: Option<PathBuf>) -> Self {
        let attester = SevSnpAttester::new(shared(endorsements), tsm(tsm_path));
        Self(Box::new(attester))
    }

    #[staticmethod]
    fn tdx(endorsements: Option<&Endorsements>, tsm_path: Option<PathBuf>) -> Self {
        let attester = TdxAttester::new(shared(endorsements), tsm(tsm_path));
        Self(Box::new(attester))
    }

    #[staticmethod]
    fn azure(
        endorsements: Option<&Endorsements>,
        tcti: Option<&Any<'_>>,
        metadata_url: Option<&Any<'_>>,
    ) -> Result<Self> {
        let usual = AzureOptions::default();
        let metadata_url = optional_text("the metadata URL", metadata_url)?;
        let options = AzureOptions {
            tcti: read_tcti(tcti)?,
            metadata_url: metadata_url.unwrap_or(usual.metadata_url),
        };
        let attester = AzureAttester::new(shared(endorsements), options)?;
        Ok(Self(Box::new(attester)))
    }

    #[staticmethod]
    fn tpm(
        tcti: Option<&Any<'_>>,
        key_handle: Option<&Any<'_>>,
        certificates: Option<&Any<'_>>,
        pcr_selection: Option<Vec<Any<'_>>>,
    ) -> Result<Self> {
        // What is no `u32` becomes a number that the attester refuses by name.
        let number = |value: &Any<'_>| value.extract().unwrap_or(u32::MAX);
        let certificates = certificates.map(|pem| argument::file("the certificates", pem));
        let usual = TpmOptions::default();
        Ok(Self(Box::new(TpmAttester::new(TpmOptions {
            tcti: read_tcti(tcti)?,
            key_handle: key_handle.map_or(usual.key_handle, number),
            certificates: certificates.transpose()?.map(Into::into),
            pcr_selection: pcr_selection.map_or(usual.pcr_selection, |pcrs| {
                pcrs.iter().map(number).collect()
            }),
        })?)))
    }

    fn attest<'py>(&self, binding: &Any<'py>) -> Result<Any<'py>> {
        let py = binding.py();
        let binding = read::<BindingFields>(binding)?.parse().ok_or_else(|| {
            Error::invalid_input(Reason::InvalidInput, "a binding needs a hex key".into())
        })?;
        let log = &*LOG;
        match py.detach(|| dispatcher::with_default(log, || self.0.attest(&binding))) {
            Ok(evidence) => Ok(EvidenceFields::to_python(evidence.cross(), py)?),
            Err(error) => {
                let error =
                    (py.import(FACES)?).call_method1("AttesterError", (error.to_string(),))?;
                Err(PyErr::from_value(error).into())
            }
        }
    }
}

fn shared(endorsements: Option<&Endorsements>) -> Option<attesters::Endorsements> {
    endorsements.map(|endorsements| endorsements.0.clone())
}

fn tsm(tsm_path: Option<PathBuf>) -> TsmOptions {
    tsm_path.map_or_else(TsmOptions::default, |tsm_path| TsmOptions { tsm_path })
}

fn read_tcti(tcti: Option<&Any<'_>>) -> Result<Tcti> {
    let tcti = optional_text("the TCTI", tcti)?.map(|text| text.parse());
    Ok(tcti.transpose()?.unwrap_or_default())
}

/// Passes warnings on to Python's `logging`.
struct PythonLogger;

impl<S: Subscriber> Layer<S> for PythonLogger {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        if *event.metadata().level() != Level::WARN {
            return;
        }
        let mut message = String::new();
        event.record(&mut |_: &Field, text: &dyn Debug| _ = write!(message, "{text:?}"));
        // A renewal may outlast the interpreter.
        Python::try_attach(|py| {
            let logged = (py.import("logging"))
                .and_then(|logging| logging.call_method1("getLogger", (FACES,)))
                .and_then(|logger| logger.call_method1("warning", (message,)));
            if let Err(error) = logged {
                error.write_unraisable(py, None);
            }
        });
    }
}
