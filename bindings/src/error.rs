//! The one error that crosses, which each SDK turns into its own types.

use ca2a_response::bridge::shapes::BridgeError;

pub type Result<T> = std::result::Result<T, BridgeError>;
