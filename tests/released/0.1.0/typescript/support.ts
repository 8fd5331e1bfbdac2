// Assertions, and a caller for the agents that the environment names.

import assert from "node:assert/strict";
import {
  type Accepted,
  CallError,
  Chain,
  Client,
  type ClientOptions,
  type Execution,
  Handshake,
  type HttpReply,
  type HttpRequest,
  Identity,
  type JsonObject,
  type LostReason,
  LostReply,
  NotSent,
  type NotSentReason,
  type Peer,
  SigningKey,
  Trust,
  type UnauthenticatedReason,
  UnauthenticatedReply,
} from "ca2a-response";
import * as known from "./unions.js";

export type Bytes = Uint8Array<ArrayBuffer>;

export const utf8 = (text: string): Bytes => new TextEncoder().encode(text);
export const parse = (json: Uint8Array): JsonObject => JSON.parse(new TextDecoder().decode(json));

/** What plain JavaScript could pass. */
export const untyped = (value: unknown) => value as never;

/** With `T` spelt out, the compiler holds `actual` to its released type too. */
export function same<T>(actual: T, expected: NoInfer<T>): void {
  assert.deepEqual(actual, expected);
}

export async function thrown<E extends Error>(
  type: abstract new (...parts: never[]) => E,
  work: () => unknown,
): Promise<E> {
  try {
    await work();
  } catch (error) {
    if (error instanceof type) return error;
    throw error;
  }
  assert.fail(`no ${type.name} was thrown`);
}

export function ended(error: CallError, outcome: CallError["outcome"], execution: Execution): void {
  assert.ok(error instanceof CallError && error instanceof Error);
  same([known.outcome(error.outcome), known.execution(error.execution)], [outcome, execution]);
}

export async function notSent(reason: NotSentReason, work: () => unknown): Promise<NotSent> {
  const error = await thrown(NotSent, work);
  same(known.notSentReason(error.reason), reason);
  ended(error, "not_sent", "not_started");
  return error;
}

export async function lost(reason: LostReason, work: () => unknown): Promise<LostReply> {
  const error = await thrown(LostReply, work);
  same(known.lostReason(error.reason), reason);
  ended(error, "lost", "unknown");
  return error;
}

export async function unauthenticated(reason: UnauthenticatedReason, work: () => unknown) {
  const error = await thrown(UnauthenticatedReply, work);
  same(known.unauthenticatedReason(error.reason), reason);
  ended(error, "unauthenticated", "unknown");
  return error;
}

export const env = (name: string): string => process.env[name] ?? assert.fail(`${name} is not set`);

export const root = SigningKey.parse(env("ROOT_KEY"));
export const holder = SigningKey.generate();
export const chain = await Chain.issue(root, {
  subject: holder.publicKey,
  scope: ["read", "refuse", "write"],
});
export const identity = new Identity(chain, holder);
export const pinned = Trust.pinnedKey(env("AGENT_KEY"));

export function client(options: Partial<ClientOptions> = {}, url = env("AGENT_URL")): Client {
  return new Client(url, identity, { trust: pinned, ...options });
}

/** What the agent's handler was given. */
export const seen = (reply: Accepted) => reply.body.readable_data as JsonObject;

export async function http(url: string, body?: Bytes): Promise<{ status: number; body: Bytes }> {
  const response = await fetch(url, body && { method: "POST", body });
  return { status: response.status, body: new Uint8Array(await response.arrayBuffer()) };
}

export const forward = ({ url, body }: HttpRequest): Promise<HttpReply> => http(url, body);

export async function appraise(url: string, trust: Trust): Promise<Peer> {
  const handshake = new Handshake(trust);
  const { status, body } = await http(url + handshake.path);
  return handshake.finish(status, body);
}
