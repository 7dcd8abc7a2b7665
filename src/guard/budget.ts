import type { GuardTokens } from "../findings/guard.js";
import type { Bounds } from "./options.js";
import type { RequestBody } from "./prompt.js";

const BYTES_PER_TOKEN = 4;

export const NO_TOKENS: GuardTokens = { input: 0, cached: 0, output: 0 };

/** No token is shorter than a byte, and the JSON around the messages outweighs what a chat template adds. */
export function worstCase(body: RequestBody, { maxOutputTokens }: Bounds): number {
  return Buffer.byteLength(JSON.stringify(body)) + maxOutputTokens;
}

/** What a request's input is likely to be counted as. */
export function likelyInput({ messages, tools }: RequestBody): number {
  return Math.round(Buffer.byteLength(JSON.stringify([messages, tools])) / BYTES_PER_TOKEN);
}

/** Counts calls and tokens. A call starts only if its worst case fits, so no overlap of calls can overspend. */
export class Budget {
  calls = 0;
  tokens = NO_TOKENS;
  private spent = 0;
  private reserved = 0;
  private readonly waiting: (() => void)[] = [];

  constructor(private readonly bounds: Bounds) {}

  /** Takes one call and these tokens, or gives the reason why not. Calls under way may first have to give some back. */
  async reserve(tokens: number): Promise<string | undefined> {
    const { maxCalls, maxTokens } = this.bounds;
    for (;;) {
      if (this.calls >= maxCalls) return `the limit on calls (${maxCalls}) is reached`;
      if (this.spent + tokens > maxTokens) return `the budget of ${maxTokens} tokens does not cover another call`;
      if (this.spent + this.reserved + tokens <= maxTokens) break;
      await new Promise<void>((wake) => this.waiting.push(wake));
    }
    this.calls++;
    this.reserved += tokens;
    return undefined;
  }

  /** Gives back a reservation for which nothing was sent. */
  cancel(reserved: number): void {
    this.calls--;
    this.settle(reserved, NO_TOKENS);
  }

  /** A call whose use is unknown, such as one that timed out, is charged all that it reserved. */
  settle(reserved: number, used: GuardTokens | undefined): void {
    this.reserved -= reserved;
    this.spent += used ? used.input + used.output : reserved;
    const { input, cached, output } = used ?? NO_TOKENS;
    const sum = this.tokens;
    this.tokens = { input: sum.input + input, cached: sum.cached + cached, output: sum.output + output };
    for (const wake of this.waiting.splice(0)) wake();
  }
}
