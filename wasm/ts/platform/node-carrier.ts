/**
 * Node's carrier: a fresh connection for each request, so that nothing is ever sent twice and a
 * failure to connect is known to have sent nothing.
 */

import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { type ClientRequest, request as httpRequest, type IncomingMessage } from "node:http";
import { connect, isIP, type Socket } from "node:net";
import { unescape as percentDecode } from "node:querystring";
import { pipeline, type Readable } from "node:stream";
import { connect as connectTls, createSecureContext, type SecureContext } from "node:tls";
import { createGunzip } from "node:zlib";

import { contents, invalid, optional } from "../input.js";
import {
  type Carrier,
  type HttpReply,
  type HttpRequest,
  type NetworkOptions,
  type Progress,
  readBounded,
} from "../transport.js";

interface Route {
  roots: SecureContext | undefined;
  proxy: URL | undefined;
}

export function nodeCarrier(options: NetworkOptions): Carrier {
  const route = {
    roots: optional(readRoots, "caRoots", options.caRoots),
    proxy: optional(readProxy, "the proxy", options.proxy),
  };
  return async (request, progress) => {
    const connection = new Connection(route, progress, request.signal);
    try {
      const url = new URL(request.url);
      const socket = await connection.open(url);
      request.signal.throwIfAborted();
      progress.maybeSent = true;
      progress.fault = "other";
      return await exchange(socket, url, request);
    } finally {
      connection.close();
    }
  };
}

/** The layers under one request: TCP, perhaps a proxy's tunnel, and TLS. */
class Connection {
  readonly #layers: Socket[] = [];

  constructor(
    private readonly route: Route,
    private readonly progress: Progress,
    private readonly signal: AbortSignal,
  ) {
    signal.addEventListener("abort", () => this.close());
  }

  async open(url: URL): Promise<Socket> {
    const { proxy } = this.route;
    const first = proxy ?? url;
    this.progress.fault = "connect";
    const tcp = await this.#add(connect({ host: hostOf(first), port: portOf(first) }), "connect");
    const socket = await this.#secure(tcp.setNoDelay(), first);
    if (!proxy) return socket;
    this.progress.fault = "connect";
    await tunnel(socket, proxy, url);
    return this.#secure(socket, url);
  }

  close(): void {
    for (const layer of this.#layers) layer.destroy();
  }

  async #secure(socket: Socket, url: URL): Promise<Socket> {
    if (url.protocol !== "https:") return socket;
    this.progress.fault = "tls";
    const host = hostOf(url);
    const tls = connectTls({
      socket,
      host,
      servername: isIP(host) ? undefined : host,
      secureContext: this.route.roots,
      // Whatever NODE_TLS_REJECT_UNAUTHORIZED says.
      rejectUnauthorized: true,
    });
    return this.#add(tls, "secureConnect");
  }

  async #add(socket: Socket, ready: string): Promise<Socket> {
    // Whatever is waiting on the socket reports its error. One that comes later must not crash.
    this.#layers.unshift(socket.on("error", () => {}));
    await once(socket, ready, { signal: this.signal });
    return socket;
  }
}

async function tunnel(socket: Socket, proxy: URL, url: URL): Promise<void> {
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
  const { statusCode } = await answerTo(outgoing.end(), "connect");
  if (statusCode !== 200) throw new Error("the proxy refused the tunnel");
}

async function exchange(socket: Socket, url: URL, request: HttpRequest): Promise<HttpReply> {
  const headers = [...request.headers.flat(), "Accept-Encoding", "identity", "Connection", "close"];
  if (!request.headers.some(([name]) => /^host$/i.test(name))) headers.unshift("Host", url.host);
  if (request.body) headers.push("Content-Length", `${request.body.length}`);
  const outgoing = httpRequest({
    createConnection: () => socket,
    method: request.method,
    path: url.pathname + url.search,
    headers,
  });
  const response = await answerTo(outgoing.end(request.body), "response");
  const isGzip = /^(x-)?gzip$/i.test(response.headers["content-encoding"] ?? "");
  const body: Readable = isGzip ? pipeline(response, createGunzip(), () => {}) : response;
  const chunks = body[Symbol.asyncIterator]();
  return {
    status: response.statusCode ?? 0,
    body: await readBounded(async () => (await chunks.next()).value),
  };
}

function answerTo(outgoing: ClientRequest, event: string): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    outgoing.on(event, resolve).on("error", reject).on("close", reject);
  });
}

function hostOf(url: URL): string {
  return url.hostname.replace(/^\[|\]$/g, "");
}

function portOf(url: URL): number {
  return Number(url.port || (url.protocol === "https:" ? 443 : 80));
}

function readRoots(what: string, value: unknown): SecureContext {
  const ca = Buffer.from(contents(what, value));
  try {
    // Node would take a file name or DER for an empty list, and then trust nothing.
    new X509Certificate(ca.toString());
  } catch {
    throw invalid(`${what} must be the contents of a PEM file of certificates`);
  }
  return createSecureContext({ ca });
}

function readProxy(what: string, value: string | URL): URL {
  const url = URL.canParse(`${value}`) && new URL(value);
  if (url && /^https?:$/.test(url.protocol)) return url;
  throw invalid(`${what} must be an http:// or https:// URL`, "invalid_url");
}
