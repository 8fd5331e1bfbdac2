// The app of starlette_app.py, on Express and on Hono: each served directly, and behind gateways.

import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { getRequestListener } from "@hono/node-server";
import { getConnInfo } from "@hono/node-server/conninfo";
import { serveStatic } from "@hono/node-server/serve-static";
import express from "express";
import { Hono } from "hono";
import { Gateway } from "../agents/packed.js";

const [root, files, prefix, origin] = process.argv.slice(2);

function seen(method, target, headers) {
  const below = target.startsWith(`${prefix}/`) ? target.slice(prefix.length) : target;
  return encodeURIComponent(JSON.stringify({ method, target: below, headers }));
}

function answerTo(wanted, body) {
  if (!wanted) {
    const digest = createHash("sha256").update(body).digest("hex");
    return { status: 200, headers: [], pieces: [Buffer.from(digest)] };
  }
  const { status, headers, in_pieces: inPieces, body: hex } = JSON.parse(wanted);
  const content = Buffer.from(hex, "hex");
  const pieces = inPieces ? [...content].map((byte) => Buffer.of(byte)) : [content];
  return { status, headers, pieces };
}

async function uploaded(message) {
  const form = await message.formData();
  return [form.get("note"), form.get("file").name, form.get("file").size];
}

const onExpress = express()
  .use((request, response, next) => {
    const raw = request.rawHeaders;
    const pairs = raw.flatMap((name, at) => (at % 2 ? [] : [[name.toLowerCase(), raw[at + 1]]]));
    response.set("x-seen", seen(request.method, request.originalUrl, pairs));
    next();
  })
  .use("/files", express.static(files))
  .get(/^\/dir$/, ({ protocol, host, originalUrl }, response) => {
    response.status(307).set("location", `${protocol}://${host}${originalUrl}/`).end();
  })
  .post("/upload", async (request, response) => {
    const headers = { "content-type": request.get("content-type") };
    response.json(await uploaded(new Response(await buffer(request), { headers })));
  })
  .post("/refuse", (_, response) => response.status(401).end("who are you?"))
  .get("/socket", ({ ip, socket }, response) => {
    response.json([ip, socket.unref().ref().address().address]);
  })
  .get("/slow", (_, response) => response.setTimeout(1, () => response.status(503).end("too slow")))
  .use(async (request, response) => {
    const { status, headers, pieces } = answerTo(request.get("x-answer"), await buffer(request));
    for (const [name, value] of headers) response.appendHeader(name, value);
    response.status(status);
    for (const piece of pieces.slice(0, -1)) response.write(piece);
    response.end(pieces.at(-1));
  });

const onHono = new Hono()
  .use(async (context, next) => {
    await next();
    const { method, url, headers } = context.req.raw;
    context.header("x-seen", seen(method, url.slice(new URL(url).origin.length), [...headers]));
  })
  .use(
    "/files/*",
    serveStatic({ root: files, rewriteRequestPath: (path) => path.split("/").at(-1) }),
  )
  .get("/dir", (context) => context.redirect(`${context.req.url}/`, 307))
  .post("/upload", async (context) => context.json(await uploaded(context.req)))
  .post("/refuse", (context) => context.text("who are you?", 401))
  .get("/socket", (context) => {
    const { localAddress } = context.env.incoming.socket;
    return context.json([getConnInfo(context).remote.address, localAddress]);
  })
  .all("*", async ({ req }) => {
    const body = Buffer.from(await req.arrayBuffer());
    const { pieces, ...head } = answerTo(req.header("x-answer"), body);
    const content = pieces.length > 1 ? ReadableStream.from(pieces) : pieces[0];
    return new Response([204, 304].includes(head.status) ? null : content, head);
  });

async function listen(listener) {
  const server = createServer(listener).listen(0, "127.0.0.1");
  // The tests keep their connections, and must never find one just as it closes.
  server.keepAliveTimeout = 3_600_000;
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

async function behindGateway(app, more) {
  const settings = { capability: "agent", trustedIssuers: [root], manyUsers: true };
  const gateway = new Gateway(app, { ...settings, publicPaths: ["/files/digits"], ...more });
  return { url: await listen(gateway.listener), key: gateway.publicKey };
}

async function serve(app, directly) {
  return {
    direct: await listen(directly),
    at_root: await behindGateway(app),
    under_prefix: await behindGateway(app, { basePath: prefix, origin }),
  };
}

const honoAtBoth = new Hono().route(prefix, onHono).route("/", onHono);
const started = {
  express: await serve(onExpress, express().use(prefix, onExpress).use(onExpress)),
  hono: await serve(onHono, getRequestListener(honoAtBoth.fetch)),
};
console.log(JSON.stringify(started));
