//! The data that crosses a bridge, declared once for every language.
//!
//! Each list below is a macro that passes its declarations, one by one, to a macro of its caller's.
//! This module turns them into Rust types, and each bridge turns them into conversions. So a new
//! option, step or outcome field is added here and in each language's public face, and in no
//! bridge.
//!
//! An `input` comes from the host and an `output` goes to it. `names` is an enum without fields.
//! Keys and digests cross as hex.

use std::sync::Arc;

use super::values::{
    Bytes, CanonicalJson, JsonInput, LongBytes, PeerHandle, ReplyBytes, Status, Timespan,
};
#[cfg(feature = "callee")]
use {
    super::values::{SecretBytes, StoreWords},
    crate::callee::Store,
    crate::{Chain, ChannelKey, Trust},
};

/// What every language needs: the caller's side, and the errors.
#[doc(hidden)]
#[macro_export]
macro_rules! caller_shapes {
    ($shape:ident) => {
        $shape! { [output] struct Constants {
            // For a call, a pending response and an appraisal.
            default_timeout: Timespan,
            max_message_bytes: u64,
            // A host closes a connection that has been idle for so long, and any beyond so many.
            idle_connection_lifetime: Timespan,
            max_idle_connections: u64,
        }}

        // Starting a call.

        $shape! { [input] struct ClientFields {
            url: String,
            headers: Vec<HeaderFields>,
            peer_max_age: Timespan,
        }}
        $shape! { [input] enum CallGoal {
            Connect { options: CallFields },
            Send { task: TaskFields, options: CallFields },
            SendLegacy { task: TaskFields, options: CallFields },
            SendSealed { task: SealedTaskFields, options: SealedCallFields },
            StreamSealed { task: SealedTaskFields, options: SealedCallFields },
            // A stream whose first output is the response. The task's payload is the body.
            Request { request: AppRequestFields, task: SealedTaskFields, options: SealedCallFields },
        }}
        $shape! { [input] struct CallFields {
            timeout: Timespan,
            // For this call's requests, in place of the client's of the same names.
            headers: Vec<HeaderFields>,
        }}
        $shape! { [input] struct TaskFields {
            capability: String,
            payload: Option<Bytes>,
            record_id: Option<String>,
            parent_record_hash: Option<String>,
            message_fields: Option<JsonInput>,
            attest_caller: bool,
        }}
        // An absent option keeps the core's default.
        $shape! { [input] struct SealedCallFields {
            timeout: Option<Timespan>,
            idle_timeout: Option<Timespan>,
            max_output_bytes: Option<u64>,
            headers: Vec<HeaderFields>,
        }}
        $shape! { [input] struct SealedTaskFields {
            capability: String,
            payload: Option<LongBytes>,
            record_id: Option<String>,
            parent_record_hash: Option<String>,
            attest_caller: bool,
            // Only a wrapper's `danger` gives these.
            fixed_secrets: Option<SealedSecretsFields>,
        }}
        $shape! { [input] struct AppRequestFields {
            method: String,
            // A path and query from its slash, or a whole URL at or below `base_url`.
            url: String,
            // The client's URL. Without the feature `url`, it must be spelled as `url` is.
            base_url: String,
            headers: Vec<HeaderFields>,
            // If it follows a redirect, the `request_sha256` of the application's own request.
            redirected_from: Option<String>,
        }}
        $shape! { [input] struct SealedSecretsFields {
            key_seed: Bytes,
            session: Bytes,
        }}

        // What a call asks of its host, and what the host answers.

        $shape! { [output] enum CallStep {
            Http { request: RequestFields },
            Appraise { offer: OfferFields },
            Attest { binding: BindingFields },
            Sign { bytes: Bytes },
            Done { completion: CallCompletion },
            // A sealed call's. `read_limit` is for a transport that cannot stream.
            Post { request: RequestFields },
            Read {},
            Output { response: Option<InnerResponseFields>, items: Vec<Bytes> },
        }}
        $shape! { [input] enum CallAnswer {
            // `content_encoding` is the header, from a wrapper that decodes by `content_coding`.
            Reply { status: Status, body: ReplyBytes, content_encoding: Option<String> },
            Measurement { measurement: String },
            Evidence { evidence: EvidenceFields },
            Signature { signature: Bytes },
            // Unlike `HostCall::abandon`, this can end in `Done`: a sealed reply's verdict stands
            // if the connection fails after it.
            Interrupted { interruption: InterruptionFields, settings: SettingNames },
            // To `Post`, to `Read`, and to `Output`.
            Headers { status: Status, content_type: Option<String>, content_encoding: Option<String> },
            BodyBytes { bytes: LongBytes },
            BodyEnd {},
            Taken {},
        }}
        $shape! { [input] struct InterruptionFields {
            // Absent when the host knows no more than whether the request left.
            fault: Option<FaultName>,
            // False only if the host knows that no byte left.
            maybe_sent: bool,
        }}
        $shape! { [input] names FaultName {
            // Each `Fault`.
            Connect, Tls, Timeout, Cancelled, Other,
            // Each `Cause`.
            NameNotFound, Refused, Unreachable, NoSockets,
            ProxyNotFound, ProxyUnreachable, ProxyRefused, ProxyWantsCredentials,
            UnknownAuthority, WrongHostName, CertificateOutOfDate, NotTls, TlsRefused,
            HungUp, NotHttp, Undecodable,
        }}
        // The application's names for the arguments or flags that a sentence may point to.
        $shape! { [input] struct SettingNames {
            ca_roots: String,
            proxy: String,
        }}

        $shape! { [output] struct RequestFields {
            method: String,
            url: String,
            headers: Vec<HeaderFields>,
            body: Option<Bytes>,
            // The host stops reading once it has this many decoded bytes of the reply.
            read_limit: u64,
            // `HttpRequest` describes these.
            is_repeatable: bool,
            max_connection_idle: Timespan,
        }}
        $shape! { [input output] struct HeaderFields {
            name: String,
            value: String,
        }}
        $shape! { [output] struct InnerResponseFields {
            status: u16,
            headers: Vec<HeaderFields>,
            authentication: AuthenticationFields,
        }}
        $shape! { [output] names ContentCoding { Identity, Gzip, Deflate, }}

        $shape! { [output] struct OfferFields {
            binding: BindingFields,
            evidence: EvidenceFields,
        }}
        $shape! { [input output] struct BindingFields {
            role: String,
            public_key: String,
            nonce: String,
        }}
        $shape! { [input output] struct EvidenceFields {
            platform: String,
            claimed_measurement: String,
            raw_evidence: Option<Bytes>,
            quote_signature: Option<Bytes>,
            attestation_key_pem: Option<Bytes>,
            attestation_key_chain_pem: Option<Bytes>,
        }}

        // How a call ends.

        $shape! { [output] enum CallCompletion {
            Peer { peer: PeerFields },
            Message { bytes: Bytes },
            Accepted { accepted: AcceptedFields },
            Legacy { status: u16, body: Bytes },
            SealedAccepted { accepted: AcceptedFields, items: Vec<Bytes> },
        }}
        $shape! { [output] struct PeerFields {
            handle: Arc<PeerHandle>,
            public_key: String,
            assurance: String,
            measurement: Option<String>,
        }}
        $shape! { [output] struct AcceptedFields {
            body: CanonicalJson,
            authentication: AuthenticationFields,
        }}
        $shape! { [output] struct DeniedFields {
            execution: String,
            status: u16,
            code: Option<String>,
            message: Option<String>,
            detail: Option<Bytes>,
            stage: Option<String>,
            body: Bytes,
            authentication: AuthenticationFields,
        }}
        $shape! { [output] struct AuthenticationFields {
            peer_key: String,
            assurance: String,
            measurement: Option<String>,
            request_sha256: String,
        }}

        // Every error. `sentence` is the text for people; Kotlin reserves the name `message`.
        $shape! { [output] enum BridgeError {
            Denied { denial: DeniedFields, sentence: String },
            UnauthenticatedReply { reason: String, unverified_status: Option<u16>, sentence: String },
            LostReply { reason: String, sentence: String },
            NotSent { reason: String, sentence: String },
            InvalidInput { reason: String, sentence: String },
            InvalidJson { reason: String, path: String, sentence: String },
            InvalidRequest { reason: String, sentence: String },
            InvalidReply { reason: String, sentence: String },
            InvalidEvidence { check: String, sentence: String },
            InvalidConfiguration { sentence: String },
        }}
    };
}

/// What a language with a callee needs as well.
#[doc(hidden)]
#[macro_export]
macro_rules! callee_shapes {
    ($shape:ident) => {
        $shape! { [output] struct RedisConstants {
            script: String,
            default_namespace: String,
        }}

        // An absent option keeps the core's default.
        $shape! { [input] struct CalleeFields {
            trusted_issuers: Vec<String>,
            // Absent when the host has a policy.
            capabilities: Option<Vec<String>>,
            max_depth: Option<u64>,
            attest: bool,
            require_caller_attestation: Option<String>,
            caller_trust: Option<Trust>,
            channel_key: Option<ChannelKey>,
            previous_channel_keys: Vec<ChannelKey>,
            challenge_secret: Option<SecretBytes>,
            challenge_lifetime: Option<Timespan>,
            store: Option<Store>,
            store_capacity: Option<u64>,
            duplicate_wait: Option<Timespan>,
            read_timeout: Option<Timespan>,
            max_concurrent_tasks: Option<u64>,
            queue_timeout: Option<Timespan>,
            ask_for_revocations: bool,
            max_revocation_staleness: Option<Timespan>,
            health_path: Option<String>,
            legacy: bool,
            cors_origins: Vec<String>,
            sealed: Option<String>,
            // Whether the defaults of the next two are those for a Worker.
            has_little_memory: bool,
            max_payload_bytes: Option<u64>,
            payload_budget: Option<u64>,
            upload_timeout: Option<Timespan>,
            write_timeout: Option<Timespan>,
            gateway: Option<GatewayFields>,
        }}
        $shape! { [input] struct GatewayFields {
            capability: String,
            // Exactly one of these two.
            user: Option<String>,
            many_users: bool,
            screen: bool,
            public_paths: Vec<String>,
            public_card: Option<Bytes>,
            allow_push_notifications: bool,
        }}
        $shape! { [input] struct HeadFields {
            method: String,
            path: String,
            query: String,
            origin: Option<String>,
            content_length: Option<String>,
        }}

        $shape! { [output] enum DeliveryStep {
            ReadBody { timeout: Timespan },
            Store { command: StoreWords, timeout: Timespan },
            Sleep { time: Timespan },
            Attest { binding: BindingFields, timeout: Timespan },
            Appraise { offer: OfferFields },
            Authorize { request: TaskRequestFields },
            Handle { task: AdmittedTaskFields },
            Respond { status: u16, headers: Vec<HeaderFields>, body: Bytes },
            // `StreamingStep` describes the rest.
            Wait { ticket: u64, timeout: Timespan },
            RefreshRevocations { timeout: Timespan },
            // A sealed call's.
            Read { timeout: Timespan },
            Begin { status: u16, headers: Vec<HeaderFields>, body: Bytes, timeout: Timespan },
            Start { task: AdmittedTaskFields },
            Poll { timeout: Timespan },
            Write { bytes: Bytes, timeout: Timespan },
            Finish {},
            Abort {},
            // A gateway's.
            Screen { request: TaskRequestFields, http: InnerRequestFields, body: SecretBytes },
            Public {},
        }}
        $shape! { [input] enum DeliveryAnswer {
            Body { body: Bytes },
            Stored { reply: StoreWords },
            Slept {},
            Evidence { evidence: EvidenceFields },
            Measurement { measurement: String },
            Capabilities { allowed: Vec<String> },
            Handled { readable_data: Option<Bytes> },
            Denied { status: Status, code: String, message: String, detail: Bytes },
            Failed {},
            // A sealed call's, which `StreamingAnswer` describes.
            BodyBytes { bytes: LongBytes },
            BodyEnd {},
            Done {},
            Response { status: Status, headers: Vec<HeaderFields> },
            Item { bytes: LongBytes },
            Quiet {},
            CallerLeft {},
        }}

        // For the host to pass on before it carries out a delivery's last step.
        $shape! { [output] struct ReportFields {
            record: Option<RecordFields>,
            // For the application's error function.
            unusable_result: Option<String>,
            // For the log.
            advice: Option<String>,
        }}
        $shape! { [output] struct RecordFields {
            outcome: String,
            stage: Option<String>,
            code: Option<String>,
            subject: Option<String>,
            capability: Option<String>,
            record_id: Option<String>,
            request_sha256: Option<String>,
            duration: Timespan,
        }}

        $shape! { [output] struct TaskRequestFields {
            chain: Chain,
            subject: String,
            capability: String,
            record_id: String,
            parent_record_hash: Option<String>,
            caller_attestation: String,
            caller_measurement: Option<String>,
        }}
        $shape! { [output] struct AdmittedTaskFields {
            request: TaskRequestFields,
            effective_scope: Vec<String>,
            record_hash: String,
            payload: Option<SecretBytes>,
            unverified_message_bytes: Bytes,
            sealed: bool,
            http: Option<InnerRequestFields>,
        }}
        $shape! { [output] struct InnerRequestFields {
            method: String,
            target: String,
            // Percent-decoded, without the query.
            path: String,
            headers: Vec<HeaderFields>,
        }}
    };
}

macro_rules! declare {
    ($ways:tt struct $name:ident { $($field:ident: $type:ty,)+ }) => {
        pub struct $name { $(pub $field: $type,)+ }
    };
    ($ways:tt enum $name:ident $variants:tt) => {
        pub enum $name $variants
    };
    ($ways:tt names $name:ident $variants:tt) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name $variants
    };
}

#[cfg(feature = "revocation")]
pub(super) use declare;

caller_shapes!(declare);
#[cfg(feature = "callee")]
callee_shapes!(declare);
