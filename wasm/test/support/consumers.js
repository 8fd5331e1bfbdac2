// A user's project, from wasm/consumers/, and what its calls must give.

import { cpSync } from "node:fs";
import { launchChromium } from "./chromium.js";
import { inRepository } from "./peer.js";
import { userFolder } from "./programs.js";

export const EXPECTED = {
  reply: "accepted pinned read",
  denial: "Denied SCOPE_NOT_PERMITTED",
  isOneClass: true,
  echo: "hello",
  receipt: "accepted output",
  badQuote: "InvalidEvidence",
};

export const settingsFor = (peer, url = peer.reference_url) => ({
  url,
  chain: JSON.stringify({ chain: peer.chain }),
  secret: peer.holder_pem,
  channelKey: peer.channel_key,
});

/** A folder outside the repository, with nothing installed. */
export function consumerProject(t, peer) {
  const user = userFolder(t, peer);
  user.write("package.json", "{}");
  cpSync(inRepository("wasm/consumers/project"), user.cwd, { recursive: true });
  return user;
}

/** Returns a function that opens a page, and runs the `run` that the page's script leaves. */
export async function pageRunner(t) {
  const browser = await launchChromium();
  t.after(() => browser.close());
  return async (url, settings) => {
    const page = await browser.newPage();
    const crashed = new Promise((_, reject) => page.on("pageerror", reject));
    const ready = page.goto(url).then(() => page.waitForFunction(() => globalThis.run));
    await Promise.race([ready, crashed]);
    return page.evaluate((settings) => globalThis.run(settings), settings);
  };
}
