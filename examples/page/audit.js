// Checking a receipt that was chosen, or dropped on the page.

import { byId, showResult } from "./view.js";

const STATES = {
  idle: ["No receipt checked", "Choose a receipt, or drop one on this page. No file leaves it."],
  checking: ["Checking…", "Reading the files."],
  verified: [
    "Verified",
    "The subject asked for this, and the agent signed its answer. That does not show that work was done.",
  ],
  invalid: ["Invalid", "The receipt proves nothing under this policy, so none of it is shown."],
  unchecked: ["Not checked", "Something other than the receipt is wrong."],
};

// Enough for the library to refuse a file as too large, without reading all of it.
const READ_LIMIT = 2 << 20;

const form = byId("audit");
let latestCheck;

const show = (state, facts) => showResult(byId("verdict"), state, STATES[state], facts);
const fileIn = (name) => form.elements[name].files[0];
const read = (name) => fileIn(name).slice(0, READ_LIMIT).arrayBuffer();

async function check() {
  // The verifier is a far larger download than the caller, so it is loaded only now.
  const { Trust, verifyReceipt } = await import("ca2a-response/receipts");
  return verifyReceipt(await read("receipt"), {
    trust: Trust.fromPolicy(await read("policy")),
    trustedIssuers: [form.elements.root.value],
    payload: fileIn("payloadFile"),
    output: fileIn("outputFile"),
  });
}

function rowsOf(facts) {
  return {
    Outcome: facts.outcome,
    Code: facts.code,
    "HTTP status": facts.httpStatus,
    Capability: facts.capability,
    User: facts.user,
    Subject: facts.subject,
    Granted: facts.grantedScope && JSON.stringify(facts.grantedScope),
    "Agent's signer": facts.signer,
    Assurance: facts.assurance,
    Measurement: facts.measurement,
    "Started, by its clock": new Date(facts.issuedAt * 1000).toUTCString(),
    "Request digest": facts.requestSha256,
    "Claimed parent": facts.parentRequestSha256,
    "Contents checked": facts.checked.join(", ") || "none",
    Revocation: "not checked",
  };
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  show("checking");
  const thisCheck = check().then(
    (facts) => ["verified", rowsOf(facts)],
    ({ check, message }) => [check ? "invalid" : "unchecked", { Check: check, Message: message }],
  );
  latestCheck = thisCheck;
  const result = await thisCheck;
  if (thisCheck === latestCheck) show(...result);
});

// A verdict must never stand beside other files than its own.
function reset() {
  latestCheck = undefined;
  show("idle");
}

form.addEventListener("input", reset);
reset();

// A file input takes what is dropped on it by itself.
const isForPage = ({ target, dataTransfer }) =>
  dataTransfer.types.includes("Files") && target.type !== "file";

document.addEventListener("dragover", (event) => {
  if (isForPage(event)) event.preventDefault();
});

document.addEventListener("drop", (event) => {
  if (!isForPage(event)) return;
  event.preventDefault();
  reset();
  form.scrollIntoView();
  if (event.dataTransfer.files.length !== 1) {
    show("unchecked", { Message: "Drop one receipt at a time." });
    return;
  }
  form.elements.receipt.files = event.dataTransfer.files;
  form.requestSubmit();
});
