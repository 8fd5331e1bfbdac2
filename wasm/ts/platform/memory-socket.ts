/** A connection that never leaves the process. */

import { Duplex } from "node:stream";

/**
 * One end of it. Unlike Node's `duplexPair`, it is in every Node 20, destroying one end closes
 * the other, and it has the methods that apps call on a socket.
 * @internal
 */
export class MemorySocket extends Duplex {
  localAddress: string | undefined;
  localFamily: string | undefined;
  localPort: number | undefined;
  bytesRead = 0;
  bytesWritten = 0;
  timeout: number | undefined;
  #idleTimer: NodeJS.Timeout | undefined;
  #peer: MemorySocket = this;
  /** Lets the peer's last write finish. */
  #onRoom: (() => void) | undefined;

  static pair(): [MemorySocket, MemorySocket] {
    const [one, other] = [new MemorySocket(), new MemorySocket()];
    one.#peer = other;
    other.#peer = one;
    return [one, other];
  }

  override _read(): void {
    const onRoom = this.#onRoom;
    this.#onRoom = undefined;
    onRoom?.();
  }

  override _write(written: Buffer, _encoding: string, done: () => void): void {
    if (written.length === 0) return void done();
    // The writer may use its buffer again after `done`, which can come before the peer has read.
    const bytes = Buffer.from(written);
    this.bytesWritten += bytes.length;
    this.#idleTimer?.refresh();
    // As on a real socket, the reader never runs inside the writer's call.
    process.nextTick(() => {
      this.#peer.#onRoom = done;
      this.#peer.bytesRead += bytes.length;
      this.#peer.#idleTimer?.refresh();
      this.#peer.push(bytes);
    });
  }

  override _final(done: () => void): void {
    this.#peer.push(null);
    done();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.setTimeout(0);
    // After the writes that are on their way.
    process.nextTick(() => this.#peer.destroy());
    done(error);
  }

  address(): object {
    const { localAddress: address, localFamily: family, localPort: port } = this;
    return address === undefined ? {} : { address, family, port };
  }

  setTimeout(ms: number, onTimeout?: () => void): this {
    clearTimeout(this.#idleTimer);
    this.timeout = ms;
    const isOn = ms > 0 && !this.destroyed;
    this.#idleTimer = isOn ? setTimeout(() => this.emit("timeout"), ms).unref() : undefined;
    if (onTimeout) this[isOn ? "once" : "off"]("timeout", onTimeout);
    return this;
  }

  resetAndDestroy(): this {
    return this.destroy();
  }

  ref(): this {
    return this;
  }

  unref(): this {
    return this;
  }

  setNoDelay(): this {
    return this;
  }

  setKeepAlive(): this {
    return this;
  }
}
