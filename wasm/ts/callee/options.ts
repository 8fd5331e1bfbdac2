/** A callee's settings, on their way to the core, which judges them. */

import { bridged, InvalidConfiguration } from "../errors.js";
import type * as Bridge from "../generated/callee.js";
import {
  type BytesLike,
  callback,
  checkOptions,
  contents,
  flag,
  natural,
  optional,
  strings,
  text,
} from "../input.js";
import { InvalidInput } from "../invalid-input.js";
import type { Attester } from "../offer.js";
import { platform } from "../platform/current.js";
import type { Receipt } from "../receipt.js";
import { type ChannelKey, channelStateOf } from "../responder.js";
import { InvalidRevocation } from "../revocation.js";
import { type Trust, trustParts } from "../trust.js";
import type { Host } from "./delivery.js";
import { type DeliveryRecord, Observers } from "./observers.js";
import { Queue } from "./queue.js";
import { RevocationFeed, type RevocationSource, type Revocations } from "./revocations.js";
import { calleeBuild, type Store, storeField } from "./stores.js";
import type { Policy } from "./task.js";
import { Wiper } from "./wiper.js";

export interface CalleeOptions {
  /** The keys that may be a chain's root, in hex. */
  trustedIssuers: readonly string[];
  /** What is served to anyone whose chain grants it. Give this or `policy`. */
  capabilities?: readonly string[] | undefined;
  /** Decides for each verified request, so it can apply Cedar. */
  policy?: Policy | undefined;
  /** The greatest `depth` of a credential; 8 by default. */
  maxDepth?: number | undefined;
  /** Gets this agent's evidence. Without it, offers are software-only. */
  attester?: Attester | undefined;
  /** What a caller must show about its workload: `hardware` with a `callerTrust`, or else `none`. */
  requireCallerAttestation?: "none" | "any" | "hardware" | undefined;
  /** Appraises callers' hardware evidence, which is refused without it. */
  callerTrust?: Trust | undefined;
  /** The key that every worker shares; a fresh one by default. It needs a `store`. */
  channelKey?: ChannelKey | undefined;
  /** Keys that are no longer offered, under which other workers may have begun calls. */
  previousChannelKeys?: readonly ChannelKey[] | undefined;
  /** The secret, of 32 bytes or more, that every worker shares; a fresh one by default. */
  challengeSecret?: BytesLike | string | undefined;
  /** Where requests are recorded. On Node, in memory by default. */
  store?: Store | undefined;
  /**
   * The bytes that the records may take; 256 MiB by default.
   *
   * In a Durable Object, keep it within the object's memory limit.
   */
  storeCapacity?: number | undefined;
  /** How long a challenge, and so a record, lasts; 60,000 by default. */
  challengeLifetimeMs?: number | undefined;
  /** How long a resent request waits for the first reply; 10,000 by default. */
  duplicateWaitMs?: number | undefined;
  /** How long a request's body may take to arrive; 10,000 by default. */
  readTimeoutMs?: number | undefined;
  /** How many handlers may run at once, while other tasks wait. By default only memory bounds them. */
  maxConcurrentTasks?: number | undefined;
  /** How long a task may wait for its turn; 25,000 by default. */
  queueTimeoutMs?: number | undefined;
  /** A snapshot of what has been revoked, or a function that gives the current one. */
  revocations?: Revocations | RevocationSource | undefined;
  /** If set, tasks are denied unless the snapshot is no older than this. */
  maxRevocationStalenessMs?: number | undefined;
  /** A path that answers 200 while the store and the revocations are good, and 503 otherwise. */
  healthPath?: string | undefined;
  /** Whether sealed calls are served beside base calls, or alone; `allow` by default. */
  sealed?: "off" | "allow" | "require" | undefined;
  /** Gives a receipt to each sealed call that asks for one. */
  receipts?: boolean | undefined;
  /** The largest payload of a sealed call; 64 MiB by default, and 16 MiB on Workers. */
  maxPayloadBytes?: number | undefined;
  /** The bytes that all tasks in progress may take; 256 MiB, and 32 MiB on Workers. */
  payloadBudget?: number | undefined;
  /** How long a whole sealed request may take to arrive; 300,000 by default. */
  uploadTimeoutMs?: number | undefined;
  /**
   * How long a reply may wait for its reader, who then counts as gone; 60,000 by default.
   *
   * With `listener`, it also limits a reply that is not sealed.
   */
  writeTimeoutMs?: number | undefined;
  /** Serves the legacy endpoint, whose replies anyone can forge. */
  legacy?: boolean | undefined;
  /** The origins whose pages may call, or `*`. */
  corsOrigins?: readonly string[] | undefined;
  /**
   * The path under which the agent is served, such as `/agent`.
   *
   * Under Express's `app.use(path)`, leave it out or give that path.
   */
  basePath?: string | undefined;
  /** Receives one record for each delivery of a task. */
  onOutcome?: ((record: DeliveryRecord) => void) | undefined;
  /**
   * Receives the agent's own copy of each receipt, which has no salts. It needs `receipts`.
   *
   * The response ends once it has finished, or after 2 seconds. What it throws goes to `onError`.
   */
  onReceipt?: ((receipt: Receipt) => void) | undefined;
  /**
   * Receives what the handler, policy, attester, verifier or store threw. The caller never does.
   *
   * It also gets a `TypeError` or an `InvalidJson` for a result that cannot be sent. Without it,
   * `console.error` gets the error's type and where it was thrown. Messages and JSON paths are left
   * out of that log, since they might quote a payload.
   */
  onError?: ((error: unknown) => void) | undefined;
}

/** @internal */
export const CALLEE_OPTIONS = [
  "trustedIssuers",
  "capabilities",
  "policy",
  "attester",
  "requireCallerAttestation",
  "callerTrust",
  "channelKey",
  "previousChannelKeys",
  "challengeSecret",
  "store",
  "maxDepth",
  "storeCapacity",
  "challengeLifetimeMs",
  "duplicateWaitMs",
  "readTimeoutMs",
  "maxConcurrentTasks",
  "queueTimeoutMs",
  "revocations",
  "maxRevocationStalenessMs",
  "healthPath",
  "sealed",
  "receipts",
  "maxPayloadBytes",
  "payloadBudget",
  "uploadTimeoutMs",
  "writeTimeoutMs",
  "legacy",
  "corsOrigins",
  "basePath",
  "onOutcome",
  "onReceipt",
  "onError",
];

/** @internal */
export interface Configuration {
  core: Bridge.Callee;
  host: Host;
  revocations: RevocationFeed;
  basePath: string;
  writeTimeoutMs: number;
}

/** Runs checks that a client shares, and gives their refusals a callee's class. @internal */
export function configuring<T>(work: () => T): T {
  try {
    return work();
  } catch (error) {
    const isRefusal = error instanceof InvalidInput || error instanceof InvalidRevocation;
    throw isRefusal ? new InvalidConfiguration(error.message) : error;
  }
}

/** @internal */
export function configure(options: CalleeOptions, gateway?: Bridge.GatewayFields): Configuration {
  return configuring(() => {
    checkOptions(options, CALLEE_OPTIONS);
    checkChoices(options);
    const trust = options.callerTrust ? trustParts(options.callerTrust) : undefined;
    const fields = { ...calleeFields(options, trust?.fields), gateway };
    const core = bridged(() => new (calleeBuild().Callee)(fields));
    const revocations = new RevocationFeed(core);
    const host = {
      policy: optional(callback, "the policy", options.policy),
      attester: optional(callback, "the attester", options.attester),
      verifier: trust?.verifier,
      store: options.store,
      refreshRevocations: revocations.follow(options.revocations),
      queue: new Queue(core),
      wiper: new Wiper(core),
      observers: new Observers(
        optional(callback, "onOutcome", options.onOutcome),
        optional(callback, "onReceipt", options.onReceipt),
        optional(callback, "onError", options.onError),
      ),
    };
    const basePath = text("basePath", options.basePath ?? "").replace(/^\/?(.*?)\/*$/, "/$1");
    return {
      core,
      host,
      revocations,
      basePath: basePath === "/" ? "" : basePath,
      writeTimeoutMs: fields.write_timeout ?? calleeBuild().calleeConstants().default_write_timeout,
    };
  });
}

function checkChoices(options: CalleeOptions): void {
  const { capabilities, policy, store, channelKey, revocations } = options;
  const staleness = options.maxRevocationStalenessMs;
  const mistakes = [
    [!capabilities === !policy, "a callee needs either `capabilities` or `policy`"],
    [store && typeof store.execute !== "function", "a store needs an `execute` method"],
    [options.onReceipt && !options.receipts, "`onReceipt` needs `receipts`"],
    [
      typeof staleness === "number" && !revocations,
      "`maxRevocationStalenessMs` needs `revocations`",
    ],
    [
      platform.name === "workerd" && !(store && channelKey),
      "Workers share no memory, so a callee needs a channelKey, a challengeSecret and a store",
    ],
  ] as const;
  const made = mistakes.find(([isMade]) => isMade);
  if (made) throw new InvalidConfiguration(made[1]);
}

function calleeFields(
  options: CalleeOptions,
  callerTrust: Bridge.TrustFields | undefined,
): Omit<Bridge.CalleeFields, "gateway"> {
  const { previousChannelKeys: previous = [] } = options;
  if (!Array.isArray(previous)) throw new InvalidConfiguration("previousChannelKeys is an array");
  return {
    trusted_issuers: strings("trustedIssuers", options.trustedIssuers),
    capabilities: optional(strings, "the capabilities", options.capabilities),
    max_depth: optional(natural, "maxDepth", options.maxDepth),
    attest: Boolean(options.attester),
    require_caller_attestation: options.requireCallerAttestation ?? undefined,
    caller_trust: callerTrust,
    channel_key: options.channelKey ? channelStateOf(options.channelKey) : undefined,
    previous_channel_keys: previous.map(channelStateOf),
    challenge_secret: optional(contents, "challengeSecret", options.challengeSecret),
    challenge_lifetime: optional(natural, "challengeLifetimeMs", options.challengeLifetimeMs),
    store: options.store ? storeField(options.store) : undefined,
    store_capacity: optional(natural, "storeCapacity", options.storeCapacity),
    duplicate_wait: optional(natural, "duplicateWaitMs", options.duplicateWaitMs),
    read_timeout: optional(natural, "readTimeoutMs", options.readTimeoutMs),
    has_handler_threads: false,
    max_concurrent_tasks: optional(natural, "maxConcurrentTasks", options.maxConcurrentTasks),
    queue_timeout: optional(natural, "queueTimeoutMs", options.queueTimeoutMs),
    ask_for_revocations: typeof options.revocations === "function",
    max_revocation_staleness: optional(
      natural,
      "maxRevocationStalenessMs",
      options.maxRevocationStalenessMs,
    ),
    health_path: optional(text, "healthPath", options.healthPath),
    legacy: flag("legacy", options.legacy),
    cors_origins: strings("corsOrigins", options.corsOrigins ?? []),
    sealed: options.sealed ?? undefined,
    receipts: flag("receipts", options.receipts),
    has_little_memory: platform.name === "workerd",
    max_payload_bytes: optional(natural, "maxPayloadBytes", options.maxPayloadBytes),
    payload_budget: optional(natural, "payloadBudget", options.payloadBudget),
    upload_timeout: optional(natural, "uploadTimeoutMs", options.uploadTimeoutMs),
    write_timeout: optional(natural, "writeTimeoutMs", options.writeTimeoutMs),
  };
}
