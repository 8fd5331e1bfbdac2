/** A whole call, from a URL to an outcome. */

import { CANCEL_OPTIONS, type CancelOptions, drive, type Host } from "./driver.js";
import { bridged } from "./errors.js";
import { type Peer, peerFrom } from "./exchange.js";
import type { Caller } from "./generated/base.js";
import { holderOf, type Identity, TASK_OPTIONS, type TaskOptions, taskTerms } from "./identity.js";
import { callback, checkOptions, invalid, millis, optional, text } from "./input.js";
import { decode, isPlainObject } from "./json.js";
import { Accepted, type LegacyReply } from "./outcome.js";
import type * as Records from "./records.js";
import { INTERNAL, native, platform } from "./runtime.js";
import { carrierOver, type NetworkOptions, type Transport } from "./transport.js";
import { policyOf, type Trust } from "./trust.js";

export interface ClientOptions extends NetworkOptions {
  /** Which agent to accept. There is no default. */
  trust: Trust;
  /** Headers for every request, such as `Authorization`. */
  headers?: Readonly<Record<string, string>> | Iterable<readonly [string, string]> | undefined;
  /** Replaces the platform's HTTP. */
  transport?: Transport | undefined;
  /** How long an appraisal is reused after `connect`: at most 300,000, and 30,000 by default. */
  peerMaxAgeMs?: number | undefined;
}

export interface CallOptions extends CancelOptions {
  /** Bounds the whole call, handshake included: at most 300,000, and 30,000 by default. */
  timeoutMs?: number | undefined;
}

export interface SendOptions extends TaskOptions, CallOptions {}

/** One identity calling one agent under one trust policy. It never sends a task twice. */
export class Client {
  /** Handles belong to one build of the core, and a later import may install another. */
  readonly #native = native;
  readonly #host: Host;
  readonly #newCaller: () => Caller;
  /** Until `connect` gives it a peer to remember, a client keeps nothing in wasm memory. */
  #connected: Caller | undefined;

  /** `url` is the agent's base URL, HTTP or HTTPS. */
  constructor(url: string | URL, identity: Identity, options: ClientOptions) {
    const { json, verifier } = policyOf(options?.trust);
    checkOptions(options, ["trust", "headers", "transport", "peerMaxAgeMs", "caRoots", "proxy"]);
    const { signer, terms } = holderOf(identity);
    const base = text("the URL", url instanceof URL ? url.href : url, "invalid_url");
    const headers = optional(headerList, "the headers", options.headers) ?? [];
    const maxAge = millis(options.peerMaxAgeMs);
    this.#newCaller = () => new this.#native.Caller(base, ...terms, json, headers, maxAge);
    bridged(this.#newCaller).free();

    const transport = optional(callback, "the transport", options.transport);
    if (transport && (options.caRoots ?? options.proxy)) {
      throw invalid("caRoots and proxy do not apply to a transport of your own");
    }
    const carrier = transport ? carrierOver(transport) : platform.carrier(options);
    this.#host = { carrier, signer, verifier };
  }

  /**
   * Appraises the agent now. From then on the client reuses an appraisal until it expires or a
   * call ends in anything but `accepted`.
   */
  async connect(options: CallOptions = {}): Promise<Peer> {
    checkOptions(options, ["timeoutMs", ...CANCEL_OPTIONS]);
    const timeout = millis(options.timeoutMs);
    this.#connected ??= this.#newCaller();
    const caller = this.#connected;
    return peerFrom(await drive(() => caller.connect(timeout), this.#host, options));
  }

  /** Sends a task and authenticates the reply. Any other outcome is thrown as a `CallError`. */
  async sendTask(capability: string, options: SendOptions = {}): Promise<Accepted> {
    return new Accepted(INTERNAL, await this.#send("sendTask", capability, options));
  }

  /** Sends a task to the legacy endpoint, whose reply **anyone on the path can forge**. */
  async sendLegacyTask(capability: string, options: SendOptions = {}): Promise<LegacyReply> {
    const { status, bytes } = await this.#send<Records.Reply>(
      "sendLegacyTask",
      capability,
      options,
    );
    return { unverifiedStatus: status, unverifiedBody: decode(bytes), unverifiedBodyBytes: bytes };
  }

  #send<T>(
    how: "sendTask" | "sendLegacyTask",
    capability: string,
    options: SendOptions,
  ): Promise<T> {
    checkOptions(options, ["timeoutMs", ...TASK_OPTIONS]);
    const [task, timeout] = [taskTerms(capability, options), millis(options.timeoutMs)];
    const start = (): Records.Started => {
      const caller = this.#connected ?? this.#newCaller();
      try {
        return caller[how](new this.#native.Task(...task), timeout);
      } finally {
        if (caller !== this.#connected) caller.free();
      }
    };
    return drive(start, { ...this.#host, attester: options.attester }, options);
  }
}

/** Names and values in turn. */
function headerList(what: string, headers: NonNullable<ClientOptions["headers"]>): string[] {
  // Any other object, such as a promise, would quietly give no headers.
  if (typeof headers !== "object" || !(Symbol.iterator in headers || isPlainObject(headers))) {
    throw invalid(`${what} must be a plain object, or a list of pairs`);
  }
  const pairs = Symbol.iterator in headers ? [...headers] : Object.entries(headers);
  return pairs.flatMap((pair) => {
    if (!Array.isArray(pair) || pair.length !== 2) throw invalid(`${what} must be pairs`);
    return [text("a header's name", pair[0]), text("a header's value", pair[1])];
  });
}
