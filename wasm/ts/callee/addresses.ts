/** The two ends of a caller's connection, which an app may know without getting the connection. */

/** As a socket of Node has them. @internal */
export interface Addresses {
  remoteAddress?: string | undefined;
  remoteFamily?: string | undefined;
  remotePort?: number | undefined;
  localAddress?: string | undefined;
  localFamily?: string | undefined;
  localPort?: number | undefined;
}

/** What Hono's server for Node passes after a request, as far as it is safe to use. @internal */
export function nodeContext(request: { socket?: unknown }): { incoming: { socket: Addresses } } {
  return { incoming: { socket: addressesOf(request.socket) } };
}

/** Those in the further arguments of a `fetch`, if it has any. @internal */
export function addressesIn(context: unknown[]): Addresses {
  return addressesOf(Object(context[0]).incoming?.socket);
}

function addressesOf(socket: unknown): Addresses {
  const { remoteAddress, remoteFamily, remotePort, localAddress, localFamily, localPort } =
    Object(socket);
  return { remoteAddress, remoteFamily, remotePort, localAddress, localFamily, localPort };
}
