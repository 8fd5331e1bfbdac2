/** Constructors that only the library may call. */

export const INTERNAL = Symbol();

export function internalOnly(token: unknown): void {
  if (token !== INTERNAL) throw new TypeError("Illegal constructor");
}
