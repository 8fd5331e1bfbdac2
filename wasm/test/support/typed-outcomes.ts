// Compiled against the installed package. A line marked as an error must be one.

import {
  CallError,
  type Client,
  type JsonObject,
  type JsonValue,
  type PendingResponse,
} from "ca2a-response";

declare const client: Client;
declare const pending: PendingResponse;

interface Count {
  words: number;
}

export async function knownMembers(): Promise<JsonObject> {
  const { body } = await client.sendTask("read");
  await client.sendTask(body.granted_capability, { parentRecordHash: body.record.record_hash });
  body.effective_scope.concat(body.record.scope);
  body.added_by_the_peer satisfies JsonValue | undefined;
  // @ts-expect-error: a first hop has no parent.
  body.record.parent_record_hash.length;
  // @ts-expect-error: data is any JSON until its type is given.
  body.readable_data.words;
  return body;
}

export async function ownData(): Promise<number[]> {
  const reply = await client.sendTask<Count>("read");
  // @ts-expect-error: `Count` has no such member.
  reply.body.readable_data.letters;
  return [
    reply.body.readable_data.words,
    pending.verify<Count>(200, new Uint8Array()).body.readable_data.words,
    (await client.sendSealedTask("read")).json<Count>().words,
  ];
}

export function narrowed(error: CallError): JsonValue | undefined {
  // @ts-expect-error: a denial has no reason.
  error.reason;
  switch (error.outcome) {
    case "denied":
      return error.code ?? error.body.error.code;
    case "unauthenticated":
      return error.unverifiedStatus;
    case "lost":
      return error.reason === "connection_lost";
    case "not_sent":
      return error.reason === "untrusted_peer";
  }
}

export const caught = (error: unknown) =>
  error instanceof CallError && error.outcome === "denied" ? error.status : null;
