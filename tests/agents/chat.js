// OpenAI's client, with its default retries. It makes one call, and prints how that ended.

import { readFileSync } from "node:fs";
import OpenAI from "openai";
import { Chain, Client, Identity, SigningKey, Trust } from "./packed.js";

const { url, key, files, question, timeout } = JSON.parse(process.argv[2]);

function sealedFetch() {
  const chain = Chain.fromJson(readFileSync(`${files}.json`));
  const identity = new Identity(chain, SigningKey.parse(readFileSync(`${files}.pem`)));
  return new Client(url, identity, { trust: Trust.pinnedKey(key) }).sealedFetch("agent");
}

const options = { baseURL: `${url}/v1`, apiKey: "unused", timeout: timeout * 1000 };
const ai = new OpenAI(key ? { ...options, fetch: sealedFetch() } : options);
await ai.chat.completions.create(question).then(
  () => console.log("answered"),
  () => console.log("failed"),
);
