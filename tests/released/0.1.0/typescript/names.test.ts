// The three entry points, side by side.

import assert from "node:assert/strict";
import { it } from "node:test";
import * as base from "./names/base.js";
import * as callee from "./names/callee.js";
import * as hardware from "./names/hardware.js";

it("shares its values among the entry points", () => {
  for (const [name, value] of Object.entries(base)) {
    if (name !== "Trust") assert.equal(Reflect.get(hardware, name), value, name);
  }
  for (const [name, value] of Object.entries(hardware)) {
    assert.equal(Reflect.get(callee, name), value, name);
  }
  assert.ok(base.Trust.unattested() instanceof hardware.Trust);
  assert.ok(hardware.Trust.unattested() instanceof base.Trust);
});

it("has errors that an application can make, and match by class and by name", () => {
  const cause = new Error("the cause");
  const cases: [Error, abstract new (...parts: never[]) => Error, object][] = [
    [new base.NotSent("timeout", "m"), base.NotSent, { name: "NotSent", reason: "timeout" }],
    [new base.NotSent("timeout", "m", { cause }), base.CallError, { cause }],
    [new base.LostReply("timeout", "m"), base.LostReply, { name: "LostReply", reason: "timeout" }],
    [
      new base.UnauthenticatedReply("bad_mac", "m"),
      base.UnauthenticatedReply,
      { name: "UnauthenticatedReply", reason: "bad_mac", unverifiedStatus: null },
    ],
    [new base.UnauthenticatedReply("bad_mac", "m", 502), base.CallError, { unverifiedStatus: 502 }],
    [
      new base.InvalidJson("syntax", "m", "$.a"),
      base.InvalidJson,
      { name: "InvalidJson", reason: "syntax", path: "$.a" },
    ],
    [
      new base.InvalidRequest("weak_key", "m"),
      base.InvalidRequest,
      { name: "InvalidRequest", reason: "weak_key" },
    ],
    [
      new base.InvalidReply("bad_status", "m"),
      base.InvalidReply,
      { name: "InvalidReply", reason: "bad_status" },
    ],
    [new base.ConnectFailed("m"), base.ConnectFailed, { name: "ConnectFailed" }],
    [
      new hardware.InvalidEvidence("chain", "m"),
      hardware.InvalidEvidence,
      { name: "InvalidEvidence", check: "chain" },
    ],
    [
      new callee.InvalidConfiguration("m"),
      callee.InvalidConfiguration,
      { name: "InvalidConfiguration" },
    ],
    [
      new callee.ReadableDenial(403, "NO", "m"),
      callee.ReadableDenial,
      { name: "ReadableDenial", status: 403, code: "NO", detail: null },
    ],
  ];
  for (const [error, type, fields] of cases) {
    const raise = () => assert.fail(error);
    assert.throws(raise, type);
    assert.throws(raise, { message: "m", ...fields });
  }
});

it("lets no application make a proof", () => {
  const proofs = [base.Accepted, base.Denied, base.Responder, callee.Task, callee.TaskRequest];
  for (const Proof of proofs)
    assert.throws(() => Reflect.construct(Proof, [Symbol(), {}]), TypeError);
});
