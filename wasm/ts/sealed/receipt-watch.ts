/** The receipt of an HTTP request, which comes only after its response's last byte. */

import { within } from "../deadline.js";
import type { Completion, drive, ResponseStep } from "../driver.js";
import type { Bytes } from "../generated/base.js";
import { constants } from "../native.js";
import { Denied } from "../outcome.js";
import { type Receipt, receiptFrom } from "../receipt.js";

type Output = AsyncGenerator<ResponseStep | Bytes, void>;

/** @internal */
export class ReceiptWatch {
  receipt: Receipt | null = null;

  constructor(private readonly onReceipt: ((receipt: Receipt) => unknown) | undefined) {}

  /** Passes a call's output on, and keeps the receipt of whichever verdict ends it. */
  async *over(output: ReturnType<typeof drive>): Output {
    try {
      const { reply } = (yield* output) as Completion<"Sealed">;
      this.#keep(receiptFrom(reply.receipt));
    } catch (error) {
      if (error instanceof Denied) this.#keep(error.receipt);
      throw error;
    }
  }

  /** Readers leave an event stream at its last event, so this sees if the verdict comes next. */
  async linger(output: Output): Promise<void> {
    if (this.onReceipt) await within(constants.receipt_wait, undefined, () => output.next());
  }

  #keep(receipt: Receipt | null): void {
    this.receipt = receipt;
    if (receipt) void this.#tell(receipt);
  }

  /** It never fails: the task has run, and an SDK would answer an error by sending it again. */
  async #tell(receipt: Receipt): Promise<void> {
    try {
      await this.onReceipt?.(receipt);
    } catch (error) {
      // Its message might quote the receipt.
      const name = error instanceof Error ? error.name : typeof error;
      console.error(`ca2a-response: onReceipt threw ${name} for request ${receipt.requestSha256}`);
    }
  }
}
