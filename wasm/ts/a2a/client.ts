/** The A2A SDK's client, over sealed calls. This loads no WebAssembly of its own. */

import {
  ClientFactory,
  type ClientFactoryOptions,
  DefaultAgentCardResolver,
  JsonRpcTransportFactory,
  type RequestOptions,
  RestTransportFactory,
  type Client as SdkClient,
  type Transport,
  type TransportFactory,
} from "@a2a-js/sdk/client";
import type { Client } from "../client.js";
import type { Identity } from "../identity.js";
import type { SealedFetch, SealedFetchOptions } from "../sealed/fetch.js";
import { type OwnOptions, ownOptionsIn } from "../sealed/own-options.js";

export interface A2AClientOptions
  extends SealedFetchOptions,
    Pick<ClientFactoryOptions, "clientConfig" | "preferredTransports"> {
  /** Where the app serves its own card, below the client's URL; the well-known path by default. */
  cardPath?: string | undefined;
  /** Who fetches the card, and nothing else, for a client that has no identity to fall back on. */
  cardIdentity?: Identity | undefined;
}

/** The SDK's options for one call, and ours that take the place of the client's. */
export interface A2ACallOptions extends RequestOptions, OwnOptions {}

type Method = Exclude<keyof Transport & keyof SdkClient, "protocolVersion">;

/** The SDK's client. Each method that sends a request also takes our options for that one. */
export type A2AClient = SdkClient & {
  [Name in Method]: (
    params: Parameters<SdkClient[Name]>[0],
    options?: A2ACallOptions,
  ) => ReturnType<SdkClient[Name]>;
} & { getAgentCard(options?: A2ACallOptions): ReturnType<SdkClient["getAgentCard"]> };

/**
 * A client of the A2A SDK for the agent behind `client`. It has no way to send in the clear: the
 * agent's own card comes through a sealed call too, which authenticates it.
 *
 * The options of `sealedFetch` hold for the card's request too. One call may have options of its
 * own, as in `agent.sendMessage(request, { identity })`.
 */
export async function createClient(
  client: Client,
  capability: string,
  options: A2AClientOptions = {},
): Promise<A2AClient> {
  const { clientConfig, preferredTransports, cardPath, cardIdentity, ...forEachRequest } = options;
  // A card could send messages to any origin that was listed.
  Reflect.deleteProperty(forEachRequest, "otherOrigins");
  const sealedFetch = client.sealedFetch(capability, forEachRequest);
  const forCard = cardIdentity ? { identity: cardIdentity } : {};
  const factory = new ClientFactory({
    transports: [JsonRpcTransportFactory, RestTransportFactory].map((Factory) =>
      optionsForEachCall(Factory, sealedFetch),
    ),
    cardResolver: new DefaultAgentCardResolver({ fetchImpl: fetchWith(forCard, sealedFetch) }),
    ...(clientConfig && { clientConfig }),
    ...(preferredTransports && { preferredTransports }),
  });
  const folder = sealedFetch.baseUrl.replace(/\/*$/, "/");
  const agent = await factory.createFromUrl(folder, cardPath?.replace(/^\//, ""));
  const { getAgentCard } = agent;
  // The SDK keeps the extended card that it gets, and one user's is not for the next. So an heir
  // of the client asks, and keeps the card in its place.
  agent.getAgentCard = (...given) => getAgentCard.apply(Object.create(agent), given);
  return agent;
}

function fetchWith(options: OwnOptions, sealedFetch: SealedFetch): typeof fetch {
  return (input, init) => sealedFetch(input, { ...init, ...options });
}

const STREAMING: PropertyKey[] = ["sendMessageStream", "resubscribeTask"];

type Send = (params: unknown, options?: A2ACallOptions) => AsyncIterable<unknown>;

/**
 * A transport passes none of a call's own options on to `fetch`. So a call with one of ours gets
 * a transport to itself, which holds no connection and costs nothing.
 */
function optionsForEachCall(
  Factory: new (options: { fetchImpl: typeof fetch }) => TransportFactory,
  sealedFetch: SealedFetch,
): TransportFactory {
  const usual = new Factory({ fetchImpl: sealedFetch });
  const create: TransportFactory["create"] = async (url, card) => {
    const shared = await usual.create(url, card);
    const transportFor = async (options: A2ACallOptions | undefined): Promise<Transport> => {
      const own = ownOptionsIn(options);
      if (Object.keys(own).length === 0) return shared;
      return new Factory({ fetchImpl: fetchWith(own, sealedFetch) }).create(url, card);
    };
    return new Proxy(shared, {
      get(_, name: Method) {
        if (typeof shared[name] !== "function" || name in Object.prototype) return shared[name];
        const send = async (...[params, options]: Parameters<Send>) =>
          ((await transportFor(options))[name] as Send)(params, options);
        if (!STREAMING.includes(name)) return send;
        return async function* (...given: Parameters<Send>) {
          yield* await send(...given);
        };
      },
    });
  };
  return { protocolName: usual.protocolName, create };
}
