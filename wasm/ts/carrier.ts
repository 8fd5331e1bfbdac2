/** The library's own view of HTTP: a transport that also reports how far a request got. */

import type { HeaderFields, InterruptionFields } from "./generated/base.js";
import { ConnectFailed, type HttpReply, type HttpRequest, type Transport } from "./transport.js";

/** What to tell the core if the request ends now. A deadline can end it at any moment. @internal */
export type Progress = InterruptionFields;

/** Reads at most `readLimit` bytes of the decoded reply, and keeps `progress` up to date. @internal */
export type Carrier = (
  request: HttpRequest,
  readLimit: number,
  progress: Progress,
) => Promise<HttpReply>;

/** @internal */
export function carrierOver(transport: Transport): Carrier {
  return async (request, _readLimit, progress) => {
    progress.maybe_sent = true;
    try {
      return await transport(request);
    } catch (error) {
      if (error instanceof ConnectFailed) progress.maybe_sent = false;
      throw error;
    }
  };
}

/** @internal */
export function headerPairs(headers: HeaderFields[]): [name: string, value: string][] {
  return headers.map(({ name, value }) => [name, value]);
}
