// Each runtime loads one entry point of the packed package, alone, and runs portable/index.js.

import { Worker } from "node:worker_threads";
import { launchChromium, serveSite } from "./chromium.js";
import { inRepository } from "./peer.js";
import { serveWorker } from "./workerd.js";

const specifier = (entry) => (entry === "base" ? "ca2a-response" : `ca2a-response/${entry}`);

function node(entry, peer) {
  const thread = new Worker(new URL("node-thread.js", import.meta.url), {
    workerData: specifier(entry),
  });
  const run = (name, input) =>
    new Promise((resolve, reject) => {
      const { port1, port2 } = new MessageChannel();
      port1.once("message", ({ value, error }) => (error ? reject(error) : resolve(value)));
      thread.postMessage({ name, input, port: port2 }, [port2]);
    });
  return { run, referenceUrl: peer.reference_url, close: () => thread.terminate() };
}

// A plain page, with no bundler.
async function chromium(entry, peer) {
  const site = await serveSite(inRepository("wasm/test"), peer.reference_url);
  const trusted = `--ignore-certificate-errors-spki-list=${peer.certificate_spki}`;
  const browser = await launchChromium([trusted]);
  const page = await browser.newPage();
  await page.goto(`${site.url}/package.json`);
  const library = `/node_modules/ca2a-response/wasm/dist/${entry}.browser.js`;
  const inPage = async ([library, name, input]) =>
    (await import("/portable/index.js"))[name](await import(library), JSON.parse(input));
  return {
    run: (name, input) => page.evaluate(inPage, [library, name, JSON.stringify(input)]),
    referenceUrl: `${site.url}/agent`,
    close: () => browser.close().then(site.close),
  };
}

async function workerd(entry, peer) {
  const source = `
    import * as lib from "${specifier(entry)}";
    import * as portable from "./portable/index.js";
    export default {
      async fetch(request) {
        const { name, input } = await request.json();
        return portable[name](lib, input).then(
          (value) => Response.json({ value }),
          (error) => Response.json({ error: error.stack }),
        );
      },
    };`;
  const worker = await serveWorker(source, { caPem: peer.ca_pem });
  const run = async (name, input) => {
    const body = JSON.stringify({ name, input });
    const { value, error } = await (await fetch(worker.url, { method: "POST", body })).json();
    if (error) throw new Error(error);
    return value;
  };
  return { run, referenceUrl: peer.reference_url, close: worker.close };
}

export const RUNTIMES = { node, chromium, workerd };
