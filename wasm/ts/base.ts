/** Authenticated replies for cA2A calls: the caller, and the bare responder. */

export type { CallOptions, SealedOptions, SendOptions } from "./call-options.js";
export { Chain, type ChainLike, type Credential, type Delegation } from "./chain.js";
export { Client, type ClientOptions } from "./client.js";
export * as danger from "./danger.js";
export type { CancelOptions } from "./driver.js";
export {
  InvalidJson,
  InvalidReply,
  InvalidRequest,
} from "./errors.js";
export { canonicalize, Peer, type PendingOptions, PendingResponse } from "./exchange.js";
export { fetchTransport } from "./fetch.js";
export { Handshake } from "./handshake.js";
export type { HeadersLike } from "./headers.js";
export { Identity, type IdentitySource } from "./identity.js";
export type { BytesLike } from "./input.js";
export { InvalidInput } from "./invalid-input.js";
export { type JsonObject, type JsonValue, MAX_MESSAGE_BYTES } from "./json.js";
export { type Signer, SigningKey, webCryptoSigner } from "./keys.js";
export { type Attester, type Binding, Evidence, type Offer, type Verifier } from "./offer.js";
export * from "./outcome.js";
export type * from "./reasons.js";
export { type ContentName, Receipt } from "./receipt.js";
export type { AcceptedBody, DeniedBody, ProvenanceRecord } from "./reply-body.js";
export { ChannelKey, type Reply, Responder } from "./responder.js";
export { SealedAccepted } from "./sealed/accepted.js";
export type { SealedFetch, SealedFetchOptions, SealedRequestInit } from "./sealed/fetch.js";
export type { FetchWithOtherOrigins, OtherOriginsOptions } from "./sealed/other-origins.js";
export { SealedResponse } from "./sealed/response.js";
export { SealedStream } from "./sealed/stream.js";
export type { TaskOptions } from "./task.js";
export {
  ConnectFailed,
  type HttpReply,
  type HttpRequest,
  type StreamingReply,
  type StreamingTransport,
  type Transport,
} from "./transport.js";
export { Trust } from "./trust.js";
