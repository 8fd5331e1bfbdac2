/** Which of the core's faults an error of Node's is. Only its code is read. */

import type { FaultName } from "../generated/base.js";

const FAULTS: [code: RegExp, fault: FaultName][] = [
  [/^(ENOTFOUND|EAI_)/, "name_not_found"],
  [/^ECONNREFUSED/, "refused"],
  [/^E(HOST|NET)UNREACH/, "unreachable"],
  [/^E[MN]FILE/, "no_sockets"],
  [/SELF_SIGNED|^UNABLE_TO_(GET_ISSUER|VERIFY_LEAF)/, "unknown_authority"],
  [/^ERR_TLS_CERT_ALTNAME_INVALID/, "wrong_host_name"],
  [/^CERT_(HAS_EXPIRED|NOT_YET_VALID)/, "certificate_out_of_date"],
  [/^ERR_SSL_(WRONG_VERSION_NUMBER|RECORD_LAYER_FAILURE|PACKET_LENGTH_TOO_LONG)/, "not_tls"],
  [/^ERR_SSL_.*ALERT/, "tls_refused"],
  [/^HPE_/, "not_http"],
  [/^Z_DATA_ERROR/, "undecodable"],
];

/** `stage` is what a failure would be, going only by how far the request got. @internal */
export function classify(error: unknown, stage: FaultName | undefined): FaultName | undefined {
  const code = `${(error as NodeJS.ErrnoException | undefined)?.code}`;
  const fault = FAULTS.find(([pattern]) => pattern.test(code))?.[1] ?? stage;
  if (!stage?.startsWith("proxy") || fault === "no_sockets" || fault === "unknown_authority") {
    return fault;
  }
  return fault === "name_not_found" ? "proxy_not_found" : stage;
}
