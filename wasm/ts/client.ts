/** A whole call, from a URL to an outcome. */

import {
  type CallOptions,
  callFields,
  givenIdentity,
  OPTION_NAMES,
  type SealedOptions,
  type SendOptions,
} from "./call-options.js";
import { type Carrier, carrierOver } from "./carrier.js";
import { complete, type Host, type Planned } from "./driver.js";
import { bridged, startingCall } from "./errors.js";
import { type Peer, peerFrom } from "./exchange.js";
import type {
  AppRequestFields,
  Caller,
  CallKind,
  IdentityFields,
  StartedCall,
} from "./generated/base.js";
import { givenHeaders, type HeadersLike } from "./headers.js";
import { type Identity, type IdentitySource, identityParts } from "./identity.js";
import { callback, checkOptions, invalid, millisOrDefault, optional, text } from "./input.js";
import { INTERNAL } from "./internal.js";
import { decode, type JsonValue } from "./json.js";
import { native } from "./native.js";
import { Accepted, type LegacyReply, NotSent } from "./outcome.js";
import { platform } from "./platform/current.js";
import { SealedAccepted } from "./sealed/accepted.js";
import {
  FETCH_OPTIONS,
  type SealedFetch,
  type SealedFetchOptions,
  sealedFetch,
} from "./sealed/fetch.js";
import {
  type FetchWithOtherOrigins,
  type OtherOriginsOptions,
  withOtherOrigins,
} from "./sealed/other-origins.js";
import { SealedStream } from "./sealed/stream.js";
import { hostParts } from "./task.js";
import type { NetworkOptions, Transport } from "./transport.js";
import { type Trust, trustParts } from "./trust.js";

export interface ClientOptions extends NetworkOptions {
  /** Which agent to accept. There is no default. */
  trust: Trust;
  /** Headers for every request, such as `Authorization`. */
  headers?: HeadersLike | undefined;
  /** Replaces the platform's HTTP. A sealed stream needs a `StreamingTransport`. */
  transport?: Transport | undefined;
  /**
   * How long an appraisal is reused, at most 300,000. By default that is 300,000 for sealed calls,
   * and 30,000 for base calls after `connect`.
   */
  peerMaxAgeMs?: number | undefined;
}

function standardUrl(url: string): string {
  try {
    return new URL(url).href;
  } catch {
    throw invalid("the URL has no valid host", "invalid_url");
  }
}

/** The core keeps the `fields` of a fixed identity. Without them, it has each call `identify`. */
function holderOf(identity: Identity | IdentitySource | null): Host & { fields?: IdentityFields } {
  if (identity === null)
    return { identify: () => Promise.reject(invalid("give the call an `identity`")) };
  if (typeof identity !== "function") return identityParts(identity);
  return { identify: async (signal) => identityParts(await identity({ signal })) };
}

/**
 * The calls to one agent under one trust policy. It never sends a task twice.
 *
 * On Node, all clients keep their connections in one `http.Agent` of their own. Two share a
 * connection only if their `caRoots` and `proxy` are the same. At most 64 connections stay idle,
 * each for up to 30 seconds, or for a second less than a server's `Keep-Alive` header says. They
 * never keep the process alive, and there is nothing to close. If a host has several addresses,
 * each but the last has 2 seconds to answer.
 *
 * On Node, calls that start at once take turns, and at most 256 handshakes with one agent are open
 * at a time. The wait counts against `timeoutMs` and `peerMaxAgeMs`, so raise both for a burst that
 * takes longer than 30 seconds.
 *
 * In browsers and Workers, a POST that fails is always `lost`, since `fetch` does not say whether
 * it left. A browser sends no cookies, and shows a redirect as `unverifiedStatus` 0. In Workers, a
 * reply that a proxy compressed as `x-gzip` or `deflate` is `unauthenticated`.
 *
 * A client that has called `connect` or `sealedFetch` holds a little WebAssembly memory until it is
 * garbage-collected. WebAssembly memory never shrinks, so it stays as large as the largest sealed
 * payload or output made it.
 */
export class Client {
  readonly #url: string;
  readonly #host: Host & { carrier: Carrier };
  readonly #newCaller: () => Caller;
  /** Remembers the peer after `connect` or a sealed call. Until then, nothing stays in wasm. */
  #keptCaller: Caller | undefined;

  /** `url` is the agent's base URL, HTTP or HTTPS. With no `identity`, each call must give one. */
  constructor(
    url: string | URL,
    identity: Identity | IdentitySource | null,
    options: ClientOptions,
  ) {
    const trust = trustParts(options?.trust);
    checkOptions(options, ["trust", "headers", "transport", "peerMaxAgeMs", "caRoots", "proxy"]);
    const { fields, ...holder } = holderOf(identity);
    const client = {
      url: text("the URL", url instanceof URL ? url.href : url, "invalid_url"),
      headers: givenHeaders(options.headers),
      peer_max_age: options.peerMaxAgeMs,
      setting_names: { ca_roots: "caRoots", proxy: "the proxy option" },
    };
    this.#url = client.url;
    this.#newCaller = () => new native.Caller(client, fields, trust.fields);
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
    this.#host = { carrier, ...holder, verifier: trust.verifier };
  }

  /**
   * Appraises the agent now. From then on base calls reuse an appraisal, as sealed calls always do.
   */
  async connect(options: CallOptions = {}): Promise<Peer> {
    startingCall(() => checkOptions(options, OPTION_NAMES.connect));
    this.#keptCaller ??= this.#newCaller();
    const connect = (caller: Caller) =>
      caller.connect(millisOrDefault(options.timeoutMs), givenHeaders(options.headers));
    return peerFrom((await complete<"Peer">(this.#plan(connect, options))).peer);
  }

  /**
   * Sends a task and authenticates the reply. Any other outcome is thrown as a `CallError`.
   * `Data` is the type that you expect of `body.readable_data`, and is not checked.
   */
  async sendTask<Data = JsonValue>(
    capability: string,
    options: SendOptions = {},
  ): Promise<Accepted<Data>> {
    const { accepted } = await complete<"Accepted">(this.#task("base", capability, options));
    return new Accepted(INTERNAL, accepted);
  }

  /** Sends a task to the legacy endpoint, whose reply **anyone on the path can forge**. */
  async sendLegacyTask(capability: string, options: SendOptions = {}): Promise<LegacyReply> {
    const { reply } = await complete<"Legacy">(this.#task("legacy", capability, options));
    const { unverified_status: status, unverified_body: body } = reply;
    return { unverifiedStatus: status, unverifiedBody: decode(body), unverifiedBodyBytes: body };
  }

  /**
   * Sends a task that only the appraised key can read, for output that only this call can read.
   * None of it is released until the whole reply is authenticated.
   */
  async sendSealedTask(capability: string, options: SealedOptions = {}): Promise<SealedAccepted> {
    const { reply } = await complete<"Sealed">(this.#task("sealed", capability, options));
    return new SealedAccepted(INTERNAL, reply);
  }

  /** Like {@link sendSealedTask}, but the output comes item by item. Iterating starts the call. */
  streamSealedTask(capability: string, options: SealedOptions = {}): SealedStream {
    return new SealedStream(INTERNAL, () => this.#task("stream", capability, options));
  }

  /**
   * A `fetch` for the app behind a gateway, which carries each request whole inside a sealed call.
   * It refuses any URL that is neither at or below this client's nor at one of `otherOrigins`, and
   * returns a redirect without following it.
   *
   * For an SDK that takes a `fetch`, make one function for each user. They all share this client's
   * connections and its appraisal.
   */
  sealedFetch(
    capability: string,
    options: SealedFetchOptions & OtherOriginsOptions,
  ): FetchWithOtherOrigins;
  sealedFetch(capability: string, options?: SealedFetchOptions): SealedFetch;
  sealedFetch(
    capability: string,
    options: SealedFetchOptions & Partial<OtherOriginsOptions> = {},
  ): FetchWithOtherOrigins {
    checkOptions(options, [...FETCH_OPTIONS, "otherOrigins"]);
    const { otherOrigins, ...forEachRequest } = options;
    const sealed = sealedFetch(this.#url, forEachRequest, (request, all) =>
      this.#task("stream", capability, all, request),
    );
    return otherOrigins === undefined ? sealed : withOtherOrigins(sealed, otherOrigins);
  }

  #task(
    kind: CallKind,
    capability: string,
    options: SendOptions | SealedOptions,
    http?: AppRequestFields,
  ): Planned {
    if (kind === "stream" && !this.#host.carrier.open) {
      throw new NotSent("invalid_input", "the transport has no `stream` method");
    }
    const isSealed = kind === "sealed" || kind === "stream";
    const { task, sender } = startingCall(() => {
      checkOptions(options, isSealed ? OPTION_NAMES.sealed : OPTION_NAMES.base);
      const sender = givenIdentity(options);
      const task = { ...callFields(capability, options, isSealed), identity: sender?.fields, http };
      return { task, sender };
    });
    // Only such a stream starts later than it is asked for.
    if (kind === "stream" && !http) task.payload &&= new Uint8Array(task.payload);
    if (isSealed) this.#keptCaller ??= this.#newCaller();
    const planned = this.#plan((caller) => caller.send(kind, task), options);
    if (sender) planned.host.signer = sender.signer;
    return planned;
  }

  #plan(begin: (caller: Caller) => StartedCall, options: SendOptions): Planned {
    const start = (): StartedCall => {
      const caller = this.#keptCaller ?? this.#newCaller();
      try {
        return begin(caller);
      } finally {
        if (caller !== this.#keptCaller) caller.free();
      }
    };
    return { start, host: { ...this.#host, ...hostParts(options) } };
  }
}
