/** Where a callee keeps its record of requests. */

import { InvalidConfiguration } from "../errors.js";
import type * as Bridge from "../generated/callee.js";
import { strings } from "../input.js";
import { native } from "../native.js";
import { Wiper } from "./wiper.js";

/** The callee's entry point installs its own build, which no other replaces. @internal */
export const calleeBuild = (): typeof Bridge => native as typeof Bridge;

/**
 * Runs each command atomically, on its own clock, and drops its epoch whenever it may have lost a
 * record. The simplest way is to forward commands to one {@link MemoryStore} in one place.
 */
export interface Store {
  execute(command: string[]): string[] | Promise<string[]>;
}

/** The core uses a `MemoryStore` directly, and asks the host to run any other. @internal */
export let storeField: (store: Store) => Bridge.Store;

/** The records in this isolate's memory. It is bounded, and never evicts a live one. */
export class MemoryStore implements Store {
  readonly #records = calleeBuild().MemoryStore.empty();
  readonly #wiper = new Wiper(this.#records);

  static {
    storeField = (store) => (store instanceof MemoryStore ? store.#records : "Host");
  }

  execute(command: string[]): string[] {
    const reply = this.#records.execute(strings("the command", command));
    this.#wiper.watch();
    return reply;
  }
}

interface NodeRedis {
  eval(script: string, options: { keys: string[]; arguments: string[] }): Promise<unknown>;
}

interface IoRedis {
  call(command: string, ...parts: (string | number)[]): Promise<unknown>;
}

/** A client from the `redis` or the `ioredis` package. */
export type RedisClient = NodeRedis | IoRedis;

/** The server's own words, or the script's. */
const LACKING_PERMISSION = /no permissions? to ([^.]+)/i;

/** The records on a Redis or Valkey server, for several workers. */
export class RedisStore implements Store {
  readonly #client: RedisClient;
  readonly #script: string;
  readonly #keys: string[];
  #logged: string | undefined;

  /** Give agents that share a server a `namespace` each. */
  constructor(client: RedisClient, options: { namespace?: string | undefined } = {}) {
    if (typeof (client as NodeRedis)?.eval !== "function") {
      throw new InvalidConfiguration(
        "a RedisStore needs a client from redis or ioredis, not a URL",
      );
    }
    const { redis_script, default_namespace } = calleeBuild().calleeConstants();
    this.#client = client;
    this.#script = redis_script;
    this.#keys = calleeBuild().redisKeys(`${options.namespace ?? default_namespace}`);
  }

  /**
   * Throws `InvalidConfiguration` if the Redis user lacks a permission that the store needs. Any
   * other failure, such as a server that cannot be reached, is the client's own error.
   */
  async check(): Promise<void> {
    await this.#run(["check"]);
  }

  async execute(command: string[]): Promise<string[]> {
    try {
      return await this.#run(command);
    } catch (error) {
      // By default the callee logs no error's message, and this one is safe to log.
      if (error instanceof InvalidConfiguration && error.message !== this.#logged) {
        this.#logged = error.message;
        console.error(`ca2a-response/callee: ${error.message}`);
      }
      throw error;
    }
  }

  async #run(command: string[]): Promise<string[]> {
    const [client, script, keys] = [this.#client, this.#script, this.#keys];
    // Early ioredis 5 finds the keys, to prefix and route them, only in a lower-case command.
    const reply =
      "call" in client
        ? client.call("eval", script, keys.length, ...keys, ...command)
        : client.eval(script, { keys, arguments: command });
    try {
      return (await reply) as string[];
    } catch (cause) {
      const lacking = LACKING_PERMISSION.exec(`${cause}`);
      if (!lacking) throw cause;
      const sentence = `the store's Redis user has no permission to ${lacking[1]}`;
      throw new InvalidConfiguration(sentence, { cause });
    }
  }
}
