/**
 * Lets a burst of calls or deliveries go on one at a time, with I/O in between.
 *
 * Node runs every callback that is ready before it looks at its sockets again. Sealing a thousand
 * tasks in a row would leave new connections silent until the peer closed them, and running a
 * thousand handlers in a row would miss that their callers had left.
 */

import { setImmediate } from "node:timers";

/** What has begun goes first, so that a burst holds few connections and sealed copies at once. */
const waiting = { begun: [] as (() => void)[], new: [] as (() => void)[] };
let isScheduled = false;

/** But calls that loop would never leave room for new work, so that gets every so many turns. */
const TURNS_IN_A_ROUND = 8;
let turns = 0;

/** Resolves in a turn of the event loop in which no other waiter goes on. @internal */
export function ownTurn(work: keyof typeof waiting): Promise<void> {
  return new Promise((resolve) => {
    waiting[work].push(resolve);
    if (!isScheduled) setImmediate(giveTurn);
    isScheduled = true;
  });
}

function giveTurn(): void {
  const isNewFirst = ++turns % TURNS_IN_A_ROUND === 0 && waiting.new.length > 0;
  (isNewFirst ? waiting.new.shift() : (waiting.begun.shift() ?? waiting.new.shift()))?.();
  isScheduled = waiting.begun.length + waiting.new.length > 0;
  if (isScheduled) setImmediate(giveTurn);
}

/** More would only wait at the agent, and their challenges would expire before they were used. */
const HANDSHAKES_AT_ONCE = 256;

const handshakes = new Map<string, { running: number; waiting: (() => void)[] }>();

/** Runs a handshake once the agent at `url` has few enough of them from this process. @internal */
export async function inLine<T>(url: string, handshake: () => Promise<T>): Promise<T> {
  const line = handshakes.get(url) ?? { running: 0, waiting: [] };
  handshakes.set(url, line);
  if (line.running < HANDSHAKES_AT_ONCE) line.running++;
  else await new Promise<void>((resolve) => line.waiting.push(resolve));
  try {
    return await handshake();
  } finally {
    const next = line.waiting.shift();
    if (next) next();
    else if (--line.running === 0) handshakes.delete(url);
  }
}
