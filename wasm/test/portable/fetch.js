// `sealedFetch` in any runtime, against the app in sealed-fetch.test.js.

const utf8 = (text) => new TextEncoder().encode(text);
const streamOf = (...pieces) =>
  new ReadableStream({
    pull: (body) => (pieces.length > 0 ? body.enqueue(utf8(pieces.shift())) : body.close()),
  });

/** What became of `work`, in a form that can leave the runtime. */
const endOf = (lib, work) =>
  work.then(
    () => "whole",
    (error) =>
      error instanceof lib.CallError
        ? `${error.outcome} ${error.code ?? error.reason}`
        : `${error.name}: ${error.message}`,
  );

const CASES = {
  async inputs({ send, url }) {
    const post = (body) => ({ method: "POST", body });
    const requests = [
      [`${url}/echo?a=1#fragment`],
      [new URL(`${url}/echo`), post("é")],
      [new Request(`${url}/echo`, { method: "PUT", body: utf8("bytes") })],
      ["echo", post(new URLSearchParams({ a: "b c" }))],
      ["/echo", post(new Blob(["blob"], { type: "text/x" }))],
      ["/echo", post(streamOf("one ", "two"))],
    ];
    const seen = [];
    for (const request of requests) seen.push(await (await send(...request)).json());
    return seen;
  },

  async form({ send }) {
    const body = new FormData();
    body.append("file", new File(["x".repeat(300_000)], "a.txt"));
    return (await send("/form", { method: "POST", body })).json();
  },

  async response({ send, lib }) {
    const response = await send("/cookies#fragment", { headers: { "accept-encoding": "gzip" } });
    const copy = response.clone();
    return {
      isResponse: response instanceof Response && copy instanceof lib.SealedResponse,
      cookies: response.headers.getSetCookie(),
      texts: await Promise.all([response.text(), copy.text()]),
      ...Object.fromEntries(
        ["status", "url", "assurance", "peerKey", "measurement"].map((name) => [name, copy[name]]),
      ),
      hasDigest: /^[0-9a-f]{64}$/.test(response.requestSha256),
    };
  },

  async texts({ send, lib, paths }) {
    const texts = [];
    for (const path of paths) {
      const reading = (await send(path)).text();
      texts.push(await reading.catch(() => endOf(lib, reading)));
    }
    return texts;
  },

  async noBody({ send }) {
    const responses = [await send("/cookies", { method: "HEAD" }), await send("/empty")];
    return responses.map(({ status, body }) => [status, body]);
  },

  async redirect({ send }) {
    const { status, headers, redirected } = await send("/redirect", { redirect: "follow" });
    return [status, headers.get("location"), redirected];
  },

  async broken({ send, lib }) {
    const ends = [];
    for (const method of ["text", "json", "arrayBuffer", "blob"]) {
      ends.push(await endOf(lib, (await send("/broken"))[method]()));
    }
    return ends;
  },

  async cut({ send, lib, url }) {
    const response = await send("/held");
    const reader = response.clone().body.getReader();
    await reader.read();
    await fetch(`${url}/cut`, { mode: "no-cors" }).catch(() => {});
    return [await endOf(lib, reader.read()), await endOf(lib, response.text())];
  },

  async cancel({ send }) {
    const reader = (await send("/held")).body.getReader();
    const first = await reader.read();
    const waiting = reader.read();
    await reader.cancel();
    return [new TextDecoder().decode(first.value), (await waiting).done];
  },

  async abort({ client, lib }) {
    const outcomes = [];
    const send = client.sealedFetch("read", { onCancel: ({ outcome }) => outcomes.push(outcome) });
    const reason = new RangeError("enough");
    const early = send("/echo", { signal: AbortSignal.abort(reason) });
    outcomes.push(await endOf(lib, early));
    const stop = new AbortController();
    const response = await send("/held", { signal: stop.signal });
    const reading = endOf(lib, response.text());
    stop.abort(reason);
    outcomes.push(await reading);
    return outcomes;
  },
};

export async function sealedFetch(lib, { name, url, channel_key, chain, key, paths }) {
  const identity = new lib.Identity(lib.Chain.fromJson(chain), lib.SigningKey.parse(key));
  const client = new lib.Client(url, identity, { trust: lib.Trust.pinnedKey(channel_key) });
  return CASES[name]({ send: client.sealedFetch("read"), client, lib, url, paths });
}
