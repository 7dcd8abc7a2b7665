// List prices from the genai-prices catalogue, in the copy that ships with cachelint. Nothing is fetched.
import { calcPrice, type ModelPrice } from "@pydantic/genai-prices";
import type { Model } from "./capabilities/table.js";

/** The catalogue does not date itself. This is the day on which npm published the pinned version. */
export const PRICE_LIST = { version: "0.1.13", published: "2026-10-15" } as const;

/** In US dollars for a million tokens. */
export interface Rates {
  readonly input: number;
  readonly reading: number;
  readonly writing: number;
}

/** The price on the model's platform, or else its maker's. */
export function listPrice(spelling: string, model: Model, timestamp: Date): ModelPrice | undefined {
  const providerId = model.platform === "bedrock" ? "aws" : model.platform;
  return (calcPrice({}, spelling, { providerId, timestamp }) ?? calcPrice({}, model.id, { timestamp }))?.model_price;
}

/** For a prompt of `tokens` tokens. The table's factors stand in where the catalogue has no price for the cache. */
export function ratesOf(
  listed: ModelPrice | undefined,
  model: Model | undefined,
  tokens: number,
  ttl = "",
): Rates | undefined {
  const rate = (key: string): number | undefined => {
    const price = listed?.[key];
    if (typeof price !== "object") return price;
    return price.tiers.findLast(({ start }) => tokens > start)?.price ?? price.base;
  };
  const input = rate("input_mtok");
  if (input === undefined) return undefined;
  const times = (factor: number | undefined): number | undefined => (factor === undefined ? undefined : factor * input);
  const reading = rate("cache_read_mtok") ?? times(model?.read?.value);
  if (reading === undefined) return undefined;
  const writing =
    rate(`cache_write_${ttl}_mtok`) ?? times(model?.write?.value[ttl]) ?? rate("cache_write_mtok") ?? input;
  return { input, reading, writing };
}
