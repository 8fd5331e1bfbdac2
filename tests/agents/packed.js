// The packed package, as the JavaScript tests install it.

import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const { resolve } = createRequire(new URL("../../wasm/test/", import.meta.url));
const load = (name) => import(pathToFileURL(resolve(name)));

export const { Chain, Client, Identity, SigningKey, Trust } = await load("ca2a-response");
export const { Gateway, taskOf } = await load("ca2a-response/callee");
export const { createClient, identityOf, userBuilder, userOf } = await load("ca2a-response/a2a");
