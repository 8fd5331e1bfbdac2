// An agent on Cloudflare Workers. Bind RECORDS to the class below, set ROOT_KEY, and add the
// secrets CHANNEL_KEY and CHALLENGE_SECRET.

import { DurableObject, env } from "cloudflare:workers";
import { Callee, ChannelKey, MemoryStore, Readable } from "ca2a-response/callee";

export class Records extends DurableObject {
  #store = new MemoryStore();
  #awake;

  execute(command) {
    // Losing the store is safe, but fails the calls in flight. A timer holds off hibernation.
    clearTimeout(this.#awake);
    this.#awake = setTimeout(() => {}, 60_000);
    return this.#store.execute(command);
  }
}

const callee = new Callee(async () => new Readable({ run: crypto.randomUUID() }), {
  trustedIssuers: [env.ROOT_KEY],
  capabilities: ["read"],
  channelKey: ChannelKey.parse(env.CHANNEL_KEY),
  challengeSecret: env.CHALLENGE_SECRET,
  store: { execute: (command) => env.RECORDS.getByName("records").execute(command) },
});

export default {
  fetch(request, _env, context) {
    const response = callee.fetch(request);
    context.waitUntil(response); // Finish the task even if the caller hangs up.
    return response;
  },
};
