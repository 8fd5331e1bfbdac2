//! Every shape that crosses a bridge, in lists. A bridge passes its own macro to a list, which
//! calls it with each declaration. `crate::shape` says how they are declared.

macro_rules! list {
    ($(#[$doc:meta])* $list:ident: $($($module:ident)::+ { $($shape:ident),+ })+) => {
        $(pub use crate::$($module)::+::{$($shape),+};)+

        $(#[$doc])*
        #[doc(hidden)]
        #[macro_export]
        macro_rules! $list {
            ($bridge:ident) => { $($($crate::$shape!($bridge);)+)+ };
        }
    };
}

list! {
    /// What every language needs: the caller's side, and the errors.
    caller_shapes:
    bridge { Constants }
    bridge::call { CallKind, ClientFields }
    bridge::outcome { BridgeError, DeniedFields }
    caller::base::legacy { LegacyFields }
    caller::coding { CodingName }
    caller::http { RequestFields }
    caller::identity { OriginFields }
    caller::step { CallAnswer, CallCompletion, CallStep, SealedFields }
    caller::task { SealedSecretsFields, TaskFields }
    fault { FaultName, InterruptionFields, SettingNames }
    offer { BindingFields, EvidenceFields, OfferFields, RoleName }
    outcome { AcceptedFields, AuthenticationFields, ExecutionName, StageName }
    peer { AssuranceName, PeerFields }
    receipt { ReceiptFields }
    receipt::content { ContentName }
    sealed::http { AppRequestFields, InnerResponseFields }
    shape::values { HeaderFields }
}

#[cfg(feature = "callee")]
list! {
    /// What a language with a callee needs as well.
    callee_shapes:
    bridge::delivery { HeadFields, ReportFields }
    bridge::settings { CalleeConstants, CalleeFields, GatewayFields }
    callee::attestation { AttestationName, RequirementName }
    callee::gateway { ScreenFields }
    callee::http { ResponseFields }
    callee::journal { OutcomeName, RecordFields }
    callee::sealed::options { SealedCallsName }
    callee::step { DeliveryAnswer, DeliveryStep }
    callee::task { AdmittedTaskFields, InnerRequestFields, TaskRequestFields }
}

#[cfg(feature = "revocation")]
list! {
    /// What a language needs to revoke credentials, and to check chains and receipts offline.
    revocation_shapes:
    audit { FactsFields, ReceiptOutcomeName }
    audit::lineage { LinkFields, ParentFields }
    bridge::audit { ReceiptCheckFields }
    bridge::revocation { ChainCheckFields, RevocationError, RevokeFields }
    bridge::revocation { SnapshotFields, StatementFields }
}
