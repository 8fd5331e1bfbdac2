// Not the A2A helpers: the SDK that they load requires an ES module.

const base = require("ca2a-response");
const callee = require("ca2a-response/callee");
const hardware = require("ca2a-response/hardware");
const receipts = require("ca2a-response/receipts");
const { calls } = require("./calls.cjs");

exports.run = (settings) => calls({ base, hardware, callee, receipts }, settings);
