//! The library's settings, from `serve`'s options and the files that they name.

use std::path::PathBuf;
use std::sync::Arc;

use ca2a_response::callee::{
    AttestationRequirement, CalleeOptions, MemoryStore, SealedCalls, Store,
};
use ca2a_response::{ChannelKey, VerifyingKey, bridge};
use ca2a_response_tokio::callee::Settings;

use super::Arguments;
use super::agent::Lasting;
use super::revocations_file::RevocationsFile;
use crate::failure::Result;
use crate::receipt_folder::{OF_CALLEE, ReceiptFolder};
use crate::{files, key_files};

pub(super) fn read(arguments: &Arguments, lasting: &Lasting) -> Result<Settings> {
    let issuers = key_files::trusted_issuers(&arguments.trusted_issuer)?;
    let shared = Arc::clone(&lasting.shared);
    let mut settings = Settings::new(issuers, &arguments.capability).on_outcome(move |record| {
        shared.metrics.count_delivery(&record);
        shared.log.write_record(&record);
    });
    set_callers(&mut settings.options, arguments)?;
    set_secrets(&mut settings.options, arguments)?;
    set_limits(&mut settings.options, arguments);

    if let Some(redis) = &lasting.redis {
        settings = settings.store(Arc::clone(redis) as _);
    } else if arguments.store.is_some() {
        let memory = MemoryStore::new(Arc::clone(&settings.options.clock));
        settings.options.store = Some(Store::Memory(memory));
    }
    if let Some(path) = &arguments.revocations {
        let (file, snapshot) = RevocationsFile::open(path)?;
        settings.options.revocations = Some(snapshot);
        settings = settings.revocations(move |callee| Arc::clone(&file).refresh(callee));
    }
    if let Some(path) = &arguments.receipts {
        let folder = Arc::new(ReceiptFolder::open(path, OF_CALLEE, Vec::new(), false)?);
        let shared = Arc::clone(&lasting.shared);
        settings = settings.on_receipt(move |receipt| drop(shared.receipts.save(&folder, receipt)));
    }
    Ok(settings)
}

fn set_callers(options: &mut CalleeOptions, arguments: &Arguments) -> Result<()> {
    let refused = |key: &String| key_files::public("--refuse-user", key, VerifyingKey::parse);
    options.refused_users = arguments
        .refuse_user
        .iter()
        .map(refused)
        .collect::<Result<_>>()?;
    let policy = |path| files::load(path, |policy| bridge::trust(policy, false));
    options.caller_trust = arguments.caller_policy.as_deref().map(policy).transpose()?;
    options.require_caller_attestation = (arguments.require_caller_attestation.as_deref())
        .and_then(AttestationRequirement::from_name);
    options.max_revocation_staleness = arguments.max_revocation_staleness;
    options.health_path = Some(arguments.health_path.clone());
    options.cors_origins = arguments.cors_origin.clone();
    options.legacy = arguments.legacy;
    if let Some(calls) = arguments.sealed.as_deref().and_then(SealedCalls::from_name) {
        options.sealed.calls = calls;
    }
    Ok(())
}

fn set_secrets(options: &mut CalleeOptions, arguments: &Arguments) -> Result<()> {
    let key = |option| move |path: &PathBuf| key_files::secret(option, path, ChannelKey::parse);
    options.channel_key = arguments
        .channel_key
        .as_ref()
        .map(key("--channel-key"))
        .transpose()?;
    let previous = arguments.previous_channel_key.iter();
    options.previous_channel_keys = previous
        .map(key("--previous-channel-key"))
        .collect::<Result<_>>()?;
    let secret = arguments
        .challenge_secret
        .as_ref()
        .map(key("--challenge-secret"));
    options.challenge_secret = secret
        .transpose()?
        .map(|secret| secret.to_bytes().to_vec().into());
    Ok(())
}

fn set_limits(options: &mut CalleeOptions, arguments: &Arguments) {
    options.rate = arguments.rate;
    if let Some((rate, depth)) = options.rate.as_mut().zip(arguments.rate_depth) {
        rate.user_depth = depth;
    }
    options.max_concurrent_tasks = arguments.max_concurrent_tasks;
    options.queue_timeout = arguments.queue_timeout.unwrap_or(options.queue_timeout);
    options.payload_budget = arguments.payload_budget.unwrap_or(options.payload_budget);
    let sealed = &mut options.sealed;
    sealed.max_payload_bytes = arguments
        .max_payload_bytes
        .unwrap_or(sealed.max_payload_bytes);
    sealed.write_timeout = arguments.write_timeout;
}
