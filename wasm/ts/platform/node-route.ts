/** How a client reaches its agent: TCP, perhaps a proxy's tunnel, and TLS. */

import { createHash, X509Certificate } from "node:crypto";
import { once } from "node:events";
import { request as httpRequest } from "node:http";
import { connect as connectTcp, isIP, type Socket } from "node:net";
import { unescape as percentDecode } from "node:querystring";
import { connect as connectTls, createSecureContext, type SecureContext } from "node:tls";
import type { Progress } from "../carrier.js";
import { contents, invalid, optional } from "../input.js";
import type { NetworkOptions } from "../transport.js";
import { answerTo } from "./node-body.js";

/**
 * How long Node tries each of a host's addresses but the last. It then gives that one up for good,
 * so its own 250 ms would put a distant host out of reach. This allows for one lost packet.
 */
const ADDRESS_TIMEOUT_MS = 2000;

interface Roots {
  context: SecureContext;
  digest: string;
}

/** @internal */
export class Route {
  readonly #roots: Roots | undefined;
  readonly #proxy: URL | undefined;
  /** Stands for both in the pool's keys, which Node's debug log shows. A proxy has a password. */
  readonly #digest: string;

  constructor(options: NetworkOptions) {
    this.#roots = optional(readRoots, "caRoots", options.caRoots);
    this.#proxy = optional(readProxy, "the proxy", options.proxy);
    this.#digest = sha256(JSON.stringify([this.#proxy?.href, this.#roots?.digest]));
  }

  /** Equal for two requests only if the same connection would be made for both. */
  destination(url: URL): string {
    return `${url.origin} ${this.#digest}`;
  }

  /** Makes a new connection. Destroying the socket closes the layers under it too. */
  async connect(url: URL, progress: Progress, signal: AbortSignal): Promise<Socket> {
    const layers = new Layers(this.#roots?.context, signal);
    const close = () => layers.close();
    signal.addEventListener("abort", close);
    try {
      const socket = await this.#stack(layers, url, progress);
      signal.throwIfAborted();
      return socket;
    } catch (error) {
      close();
      throw error;
    } finally {
      signal.removeEventListener("abort", close);
    }
  }

  async #stack(layers: Layers, url: URL, progress: Progress): Promise<Socket> {
    const proxy = this.#proxy;
    progress.fault = proxy ? "proxy_unreachable" : "connect";
    let socket = await layers.tcp(proxy ?? url);
    if (proxy) {
      socket = await layers.secure(socket, proxy);
      progress.fault = "proxy_refused";
      const status = await tunnel(socket, proxy, url);
      if (status === 407) progress.fault = "proxy_wants_credentials";
      if (status !== 200) throw new Error("the proxy refused the tunnel");
    }
    progress.fault = "tls";
    return layers.secure(socket, url);
  }
}

/** The sockets of a connection that is being made. */
class Layers {
  readonly #sockets: Socket[] = [];

  constructor(
    private readonly roots: SecureContext | undefined,
    private readonly signal: AbortSignal,
  ) {}

  async tcp(url: URL): Promise<Socket> {
    const tcp = connectTcp({
      host: hostOf(url),
      port: portOf(url),
      autoSelectFamily: true,
      autoSelectFamilyAttemptTimeout: ADDRESS_TIMEOUT_MS,
    });
    this.#add(tcp);
    await once(tcp, "connect", { signal: this.signal });
    return tcp.setNoDelay();
  }

  async secure(socket: Socket, url: URL): Promise<Socket> {
    if (url.protocol !== "https:") return socket;
    // Neither a certificate nor SNI has the dot that may end a host name.
    const host = hostOf(url).replace(/\.$/, "");
    const tls = connectTls({
      socket,
      host,
      servername: isIP(host) ? undefined : host,
      secureContext: this.roots,
      // Explicit, so that NODE_TLS_REJECT_UNAUTHORIZED cannot turn it off.
      rejectUnauthorized: true,
    });
    this.#add(tls);
    await once(tls, "secureConnect", { signal: this.signal });
    return tls;
  }

  close(): void {
    for (const socket of this.#sockets) socket.destroy();
  }

  #add(socket: Socket): void {
    // An error reaches whatever awaits the socket. With no listener, a late one would crash Node.
    this.#sockets.unshift(socket.on("error", () => {}));
  }
}

/** Asks for a tunnel, and returns the status of the answer. */
async function tunnel(socket: Socket, proxy: URL, url: URL): Promise<number | undefined> {
  const path = `${url.hostname}:${portOf(url)}`;
  const headers = ["Host", path];
  if (proxy.username || proxy.password) {
    const user = Buffer.from(percentDecode(`${proxy.username}:${proxy.password}`));
    headers.push("Proxy-Authorization", `Basic ${user.toString("base64")}`);
  }
  const outgoing = httpRequest({
    createConnection: () => socket,
    method: "CONNECT",
    path,
    headers,
  });
  return (await answerTo(outgoing.end(), "connect")).statusCode;
}

function hostOf(url: URL): string {
  return url.hostname.replace(/^\[|\]$/g, "");
}

function portOf(url: URL): number {
  return Number(url.port || (url.protocol === "https:" ? 443 : 80));
}

function readRoots(what: string, value: unknown): Roots {
  const ca = Buffer.from(contents(what, value));
  try {
    // Node would take a file name or DER for an empty list, and then trust nothing.
    new X509Certificate(ca.toString());
  } catch {
    throw invalid(`${what} must be the contents of a PEM file of certificates`);
  }
  return { context: createSecureContext({ ca }), digest: sha256(ca) };
}

function sha256(data: string | Buffer): string {
  return createHash("sha256").update(data).digest("hex");
}

function readProxy(what: string, value: string | URL): URL {
  const url = URL.canParse(`${value}`) && new URL(value);
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw invalid(`${what} must be an http:// or https:// URL`, "invalid_url");
  }
  // The parser has taken the start of such a password for the host.
  if ((url.pathname + url.search + url.hash).includes("@")) {
    throw invalid(
      `${what} has a user name or password whose /, ? or # is not percent-encoded`,
      "invalid_url",
    );
  }
  return url;
}
