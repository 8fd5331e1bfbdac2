// What the tests can ask a runtime to do. Each takes the library and one JSON value.

export { audit } from "./audit.js";
export { scenario, webCryptoCall } from "./calls.js";
export { sealedFetch } from "./fetch.js";
export { receiptVectors } from "./receipt-vectors.js";
export { revocationVectors } from "./revocation-vectors.js";
export { sealedVectors } from "./sealed-vectors.js";
export { vectors } from "./vectors.js";
