import { calcPrice, type ModelPrice } from "@pydantic/genai-prices";
import { listPrice, ratesOf } from "../prices.js";
import type { Call } from "./call.js";
import type { Destination } from "./policy.js";
import type { Tokens } from "./result.js";

const HOUR = 3_600_000;
const PER_TOKEN = 1e-6;

export class Prices {
  private readonly known = new Map<Destination, Map<number, ModelPrice | undefined>>();

  /** `now` dates the requests that have no time. */
  constructor(private readonly now: number) {}

  /** What the lost tokens cost beyond the price of reading them, in US dollars. */
  loss(call: Call, { read, written, uncached }: Tokens, lost: number): number | undefined {
    const listed = this.listed(call.destination, call.time ?? this.now);
    const rates = ratesOf(listed, call.destination.model, read + written + uncached, call.markers.at(-1)?.ttl);
    if (!rates) return undefined;
    const { input, reading, writing } = rates;
    // A request is read, then written, then uncached, so the tokens after the last one read are the written ones.
    const rewritten = Math.min(lost, written);
    return dollars((rewritten * (writing - reading) + (lost - rewritten) * (input - reading)) * PER_TOKEN);
  }

  /** Some prices depend on the hour of the day. */
  private listed(destination: Destination, time: number): ModelPrice | undefined {
    const hour = Math.floor(time / HOUR);
    const byHour = this.known.get(destination) ?? new Map<number, ModelPrice | undefined>();
    this.known.set(destination, byHour);
    if (!byHour.has(hour)) byHour.set(hour, lookUp(destination, new Date(time)));
    return byHour.get(hour);
  }
}

function lookUp({ modelName, model, origin, surface, isKnown }: Destination, timestamp: Date): ModelPrice | undefined {
  if (modelName === undefined) return undefined;
  const atHost = origin === undefined ? null : calcPrice({}, modelName, { providerApiUrl: origin, timestamp });
  // Behind a gateway, a model that the table knows is taken at its maker's price. A local server has no price.
  if (atHost || !model || (isKnown && model.platform !== surface.platform)) return atHost?.model_price;
  return listPrice(modelName, model, timestamp);
}

/** Without the noise of binary fractions. */
export function dollars(amount: number): number {
  return Math.round(amount * 1e8) / 1e8;
}
