/** A gateway's settings: a callee's, and a few of its own. */

import { CALLEE_OPTIONS, type CalleeOptions, configure } from "../callee/options.js";
import { InvalidConfiguration } from "../errors.js";
import type { Bytes } from "../generated/callee.js";
import {
  type BytesLike,
  callback,
  checkOptions,
  contents,
  flag,
  optional,
  strings,
  text,
  view,
} from "../input.js";
import { platform } from "../platform/current.js";
import type { App, Listener, RunApp } from "./app.js";
import { fetchApp } from "./fetch-app.js";
import type { FurtherCapability } from "./task.js";

export interface GatewayOptions extends Omit<CalleeOptions, "sealed" | "legacy"> {
  /** What every request must ask for. */
  capability: string;
  /** The key of the only user to serve. Give this or `manyUsers`. */
  user?: string | undefined;
  /** Your word that the app tells users apart, by `taskOf` or `userBuilder`, or keeps nothing. */
  manyUsers?: boolean | undefined;
  /** The further capabilities that the agent serves. Give this, `policy`, or neither. */
  capabilities?: readonly string[] | undefined;
  /** Sees each spelling of a request before the app does, and may require a further capability. */
  furtherCapability?: FurtherCapability | undefined;
  /** The exact paths that anyone may reach, in the clear. */
  publicPaths?: readonly string[] | undefined;
  /** The app's A2A agent card, or its JSON. Anyone can read it, with our binding as its only one. */
  publicCard?: object | string | BytesLike | undefined;
  /** Lets callers set up A2A push notifications, **which leave in the clear**. */
  allowPushNotifications?: boolean | undefined;
  /**
   * The scheme and host that the app sees; `http://localhost` by default.
   *
   * Nothing vouches for the outer `Host` header, so it is not used. A redirect to the default
   * origin becomes a relative one. A redirect to either origin gets the `basePath`, which the app
   * does not see.
   */
  origin?: string | URL | undefined;
}

const GATEWAY_OPTIONS = [
  ...CALLEE_OPTIONS.filter((name) => name !== "sealed" && name !== "legacy"),
  "capability",
  "user",
  "manyUsers",
  "furtherCapability",
  "publicPaths",
  "publicCard",
  "allowPushNotifications",
  "origin",
];

/** @internal */
export function configureGateway(app: App, options: GatewayOptions) {
  checkOptions(options, GATEWAY_OPTIONS);
  const {
    capability,
    user,
    manyUsers,
    furtherCapability,
    publicPaths,
    publicCard,
    allowPushNotifications,
    origin,
    ...common
  } = options;
  const screen = optional(callback, "furtherCapability", furtherCapability);
  const capabilities = common.capabilities ?? (common.policy ? undefined : []);
  const fields = {
    capability: text("the capability", capability),
    user: optional(text, "user", user),
    many_users: flag("manyUsers", manyUsers),
    screen: screen !== undefined,
    public_paths: strings("publicPaths", publicPaths ?? []),
    public_card: optional(cardJson, "publicCard", publicCard),
    allow_push_notifications: flag("allowPushNotifications", allowPushNotifications),
  };
  return {
    run: runnerOf(app),
    origin: optional(readOrigin, "origin", origin),
    furtherCapability: screen,
    configuration: configure({ ...common, capabilities, sealed: "require" }, fields),
  };
}

/** A bare function could be of either kind, and its number of parameters does not tell. */
function runnerOf(app: App): RunApp {
  const { fetch, listener, listen } = Object(app);
  if (typeof app === "function" && typeof listen === "function") return overListener(app);
  if (typeof fetch === "function") return fetchApp(fetch.bind(app));
  if (typeof listener === "function") return overListener(listener.bind(app));
  throw new InvalidConfiguration(
    "the app must be an Express app, `{ fetch: handler }` for a function of a Request, or " +
      "`{ listener: handler }` for a listener of node:http",
  );
}

function overListener(listener: Listener): RunApp {
  if (platform.listenerApp) return platform.listenerApp(listener);
  throw new InvalidConfiguration("an app that is a listener of node:http works on Node only");
}

/** A card is ordinary JSON, written as the A2A SDK writes it. @internal */
export function cardJson(what: string, card: object | string): Bytes {
  return contents(what, typeof card === "string" || view(card) ? card : JSON.stringify(card));
}

function readOrigin(what: string, value: string | URL): URL {
  const url = URL.canParse(`${value}`) && new URL(value);
  if (url && /^https?:$/.test(url.protocol) && url.href === `${url.origin}/`) return url;
  throw new InvalidConfiguration(`${what} is a scheme and a host, such as https://agent.example`);
}
