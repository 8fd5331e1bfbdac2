import * as base from "ca2a-response";
import { BINDING } from "ca2a-response/a2a";
import { createClient } from "ca2a-response/a2a/client";
import * as callee from "ca2a-response/callee";
import * as hardware from "ca2a-response/hardware";
import * as receipts from "ca2a-response/receipts";
import { calls } from "./calls.cjs";

if (!BINDING || !createClient) throw new Error("the A2A helpers did not load");

export const run = (settings) => calls({ base, hardware, callee, receipts }, settings);
