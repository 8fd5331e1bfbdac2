/** Helpers for an agent that is built on the A2A SDK. */

import { configuring } from "../callee/options.js";
import { calleeBuild } from "../callee/stores.js";
import type { Task } from "../callee/task.js";
import { bridged } from "../errors.js";
import { cardJson } from "../gateway/options.js";
import { taskOf } from "../gateway/task.js";
import type { Identity } from "../identity.js";

/** The URI of our A2A binding: an agent's own HTTP requests, inside sealed calls. */
export const BINDING: string = calleeBuild().a2aBinding();

/** The part of the SDK's `RequestContext` that names its user. */
interface ExecutorContext {
  readonly context: { readonly user?: object | undefined };
}

/** Keyed on the user's own object, which nothing that a caller sends can reach. */
const tasksOfUsers = new WeakMap<object, Task>();

/**
 * The `userBuilder` for the SDK's Express handlers. The user's name is the task's verified `user`,
 * by which the SDK keeps one user's tasks from another.
 *
 * With `manyUsers`, give it to both `jsonRpcHandler` and `restHandler`, or all users share their
 * tasks. Without a task, the user is not authenticated. Those handlers refuse a body over 100 kB,
 * unless `express.json({ limit })` comes before them in the app.
 */
export async function userBuilder(
  request: object,
): Promise<{ readonly isAuthenticated: boolean; readonly userName: string }> {
  const task = taskOf(request);
  const user = { isAuthenticated: task !== null, userName: task?.user ?? "" };
  if (task) tasksOfUsers.set(user, task);
  return user;
}

/**
 * The key of the user for whom an executor was called, in hex.
 *
 * It throws a `TypeError` unless {@link userBuilder} found a task.
 */
export function userOf(context: ExecutorContext): string {
  return taskBehind(context).user;
}

/**
 * The `identity` with which an executor calls others for its user, if the caller gave a grant.
 *
 * It throws as {@link userOf} does. Each message has its own grant, so keep no identity for the
 * next.
 */
export function identityOf(context: ExecutorContext): Identity | null {
  return taskBehind(context).identity;
}

function taskBehind(given: ExecutorContext): Task {
  const task = tasksOfUsers.get(given?.context?.user ?? {});
  if (task) return task;
  throw new TypeError(
    "there is no verified user: pass an executor's RequestContext, from a handler that has our " +
      "`userBuilder` and is behind a Gateway",
  );
}

/**
 * A copy of an agent's card that lists our binding alone, so that a stock client sends nothing in
 * the clear. Signatures are dropped if the card had to change: sign what this returns.
 *
 * A `Gateway` does this itself, so call it only to sign or publish the result.
 */
export function publicCard<Card extends object>(card: Card): Card {
  const json = configuring(() => cardJson("the card", card));
  // Whether the card may offer push notifications is the gateway's setting.
  return JSON.parse(bridged(() => calleeBuild().publicCard(json, true)));
}
