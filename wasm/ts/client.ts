/** A whole call, from a URL to an outcome. */

import { type Carrier, carrierOver } from "./carrier.js";
import { CANCEL_OPTIONS, type CancelOptions, drive, type Host } from "./driver.js";
import { bridged, startingCall } from "./errors.js";
import { type Peer, peerFrom } from "./exchange.js";
import type {
  AppRequestFields,
  Caller,
  CallFields,
  CallGoal,
  StartedCall,
} from "./generated/base.js";
import { givenHeaders, type HeadersLike } from "./headers.js";
import { type Identity, identityParts } from "./identity.js";
import { callback, checkOptions, invalid, millisOrDefault, optional, text } from "./input.js";
import { INTERNAL } from "./internal.js";
import { decode, type JsonValue } from "./json.js";
import { native } from "./native.js";
import { Accepted, type LegacyReply, NotSent } from "./outcome.js";
import { platform } from "./platform/current.js";
import { SealedAccepted } from "./sealed/accepted.js";
import { driveSealed, type SealedCall } from "./sealed/driver.js";
import {
  FETCH_OPTIONS,
  type SealedFetch,
  type SealedFetchOptions,
  sealedFetch,
} from "./sealed/fetch.js";
import { SealedStream } from "./sealed/stream.js";
import { type SealedOptions, sealedFields } from "./sealed/task.js";
import { TASK_OPTIONS, type TaskOptions, taskFields } from "./task.js";
import type { NetworkOptions, Transport } from "./transport.js";
import { type Trust, trustParts } from "./trust.js";

export interface ClientOptions extends NetworkOptions {
  /** Which agent to accept. There is no default. */
  trust: Trust;
  /** Headers for every request, such as `Authorization`. */
  headers?: HeadersLike | undefined;
  /** Replaces the platform's HTTP. A sealed stream needs a `StreamingTransport`. */
  transport?: Transport | undefined;
  /** How long an appraisal is reused after `connect`: at most 300,000, and 30,000 by default. */
  peerMaxAgeMs?: number | undefined;
}

export interface CallOptions extends CancelOptions {
  /** Bounds the whole call, handshake included: at most 300,000, and 30,000 by default. */
  timeoutMs?: number | undefined;
  /** For this call, in place of the client's of the same names. Anyone on the path can read them. */
  headers?: HeadersLike | undefined;
}

export interface SendOptions extends TaskOptions, CallOptions {}

const CALL_OPTIONS = ["timeoutMs", "headers"];

function callFields(options: CallOptions): CallFields {
  return { timeout: millisOrDefault(options.timeoutMs), headers: givenHeaders(options.headers) };
}

function standardUrl(url: string): string {
  try {
    return new URL(url).href;
  } catch {
    throw invalid("the URL has no valid host", "invalid_url");
  }
}

/** One identity calling one agent under one trust policy. It never sends a task twice. */
export class Client {
  readonly #url: string;
  readonly #host: Host & { carrier: Carrier };
  readonly #newCaller: () => Caller;
  /** Remembers the peer after `connect` or `sealedFetch`. Until then, nothing stays in wasm. */
  #keptCaller: Caller | undefined;

  /** `url` is the agent's base URL, HTTP or HTTPS. */
  constructor(url: string | URL, identity: Identity, options: ClientOptions) {
    const trust = trustParts(options?.trust);
    checkOptions(options, ["trust", "headers", "transport", "peerMaxAgeMs", "caRoots", "proxy"]);
    const caller = identityParts(identity);
    const client = {
      url: text("the URL", url instanceof URL ? url.href : url, "invalid_url"),
      headers: givenHeaders(options.headers),
      peer_max_age: millisOrDefault(options.peerMaxAgeMs),
    };
    this.#url = client.url;
    this.#newCaller = () => new native.Caller(client, caller.fields, trust.fields);
    // Bad settings are refused here, not at the first call.
    bridged(this.#newCaller).free();
    // The core has judged the URL as it was written. From here on it has the standard's spelling.
    client.url = standardUrl(client.url);
    bridged(this.#newCaller).free();

    const transport = optional(callback, "the transport", options.transport);
    if (transport && (options.caRoots ?? options.proxy)) {
      throw invalid("caRoots and proxy do not apply to a transport of your own");
    }
    const carrier = transport ? carrierOver(transport) : platform.carrier(options);
    this.#host = { carrier, signer: caller.signer, verifier: trust.verifier };
  }

  /**
   * Appraises the agent now. From then on the client reuses an appraisal until it expires or a
   * call ends in anything but `accepted`.
   */
  async connect(options: CallOptions = {}): Promise<Peer> {
    startingCall(() => checkOptions(options, [...CALL_OPTIONS, ...CANCEL_OPTIONS]));
    this.#keptCaller ??= this.#newCaller();
    const start = () => this.#start({ kind: "Connect", options: callFields(options) });
    return peerFrom((await drive<"Peer">(start, this.#host, options)).peer);
  }

  /**
   * Sends a task and authenticates the reply. Any other outcome is thrown as a `CallError`.
   * `Data` is the type that you expect of `body.readable_data`, and is not checked.
   */
  sendTask<Data = JsonValue>(capability: string, options?: SendOptions): Promise<Accepted<Data>>;
  // `ReturnType` reads the last signature, and would take `Data` as `unknown`.
  sendTask(capability: string, options?: SendOptions): Promise<Accepted>;
  async sendTask(capability: string, options: SendOptions = {}): Promise<Accepted> {
    const { accepted } = await this.#send<"Accepted">("Send", capability, options);
    return new Accepted(INTERNAL, accepted);
  }

  /** Sends a task to the legacy endpoint, whose reply **anyone on the path can forge**. */
  async sendLegacyTask(capability: string, options: SendOptions = {}): Promise<LegacyReply> {
    const { status, body } = await this.#send<"Legacy">("SendLegacy", capability, options);
    return { unverifiedStatus: status, unverifiedBody: decode(body), unverifiedBodyBytes: body };
  }

  /**
   * Sends a task that only the appraised key can read, for output that only this call can read.
   * None of it is released until the whole reply is authenticated.
   */
  async sendSealedTask(capability: string, options: SealedOptions = {}): Promise<SealedAccepted> {
    const call = this.#sealed({ kind: "SendSealed" }, capability, options);
    // A plain call yields nothing before its end.
    const { value } = await driveSealed(call, new AbortController()).next();
    return new SealedAccepted(INTERNAL, value);
  }

  /** Like {@link sendSealedTask}, but the output comes item by item. Iterating starts the call. */
  streamSealedTask(capability: string, options: SealedOptions = {}): SealedStream {
    return new SealedStream(INTERNAL, () =>
      this.#sealed({ kind: "StreamSealed" }, capability, options),
    );
  }

  /**
   * A `fetch` for the app behind a gateway, which carries each request whole inside a sealed call.
   * It reuses an appraisal as after {@link connect}, refuses any URL that is not at or below this
   * client's, and returns a redirect without following it.
   */
  sealedFetch(capability: string, options: SealedFetchOptions = {}): SealedFetch {
    checkOptions(options, FETCH_OPTIONS);
    this.#keptCaller ??= this.#newCaller();
    return sealedFetch(this.#url, (request, given) =>
      this.#sealed({ kind: "Request", request }, capability, { ...options, ...given }),
    );
  }

  #sealed(
    what: { kind: "SendSealed" | "StreamSealed" } | { kind: "Request"; request: AppRequestFields },
    capability: string,
    options: SealedOptions,
  ): SealedCall {
    if (what.kind !== "SendSealed" && !this.#host.carrier.canStream) {
      throw new NotSent("invalid_input", "the transport has no `stream` method");
    }
    const goal = { ...what, ...startingCall(() => sealedFields(capability, options)) };
    const { attester, signal, onCancel } = options;
    const host = { ...this.#host, attester };
    return { start: () => this.#start(goal), host, cancel: { signal, onCancel } };
  }

  #send<Completion extends "Accepted" | "Legacy">(
    kind: "Send" | "SendLegacy",
    capability: string,
    options: SendOptions,
  ) {
    const goal = startingCall(() => {
      checkOptions(options, [...CALL_OPTIONS, ...TASK_OPTIONS]);
      return { kind, task: taskFields(capability, options), options: callFields(options) };
    });
    const host = { ...this.#host, attester: options.attester };
    return drive<Completion>(() => this.#start(goal), host, options);
  }

  #start(goal: CallGoal): StartedCall {
    const caller = this.#keptCaller ?? this.#newCaller();
    try {
      return caller.start(goal);
    } finally {
      if (caller !== this.#keptCaller) caller.free();
    }
  }
}
