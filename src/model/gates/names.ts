import { loadGateWords } from "../../capabilities/gate-words.js";
import type { Context } from "../../analysis/collector.js";

/** Names of cache support. The pattern starts at the cache word, since a leading literal is quick to search for. */
export const SUPPORT =
  /[cC](?:ach|ACH)(?:(?<=(?:upport|UPPORT|hould)\w{0,24})|(?<=(?:rompt|ROMPT)[_-]?....)(?!e_?[kKrRoOhHmM][eEpPiI][yYtTsS])|\w{1,16}(?:[sS]upport|SUPPORT|[cC]apable|[eE]ligible|MODELS)|(?:e?able|ing|e_?[cC]ontrol|e_?[pP]oint)_?[mM]odel)/;

/** Names of any cache's switch. They count only near a model's name, as most are for other caches. */
export function switchesNear(models: string): string {
  const name = String.raw`(?<=(?:[eE]nable|[uU]se|[cC]an|[iI]s|[wW]ith|WITH|MODEL)_?....)(?![eE][dD])|e?able|E?ABLE|ing\b|(?:e|ing)_?(?:[eE]nabled|[sS]trategy|[mM]odels)|e["']?\s?[:=]\s?[tT]rue`;
  return String.raw`[cC](?:ach|ACH)(?:${name})(?:(?=[^]{0,300}?(?:${models}))|(?<=(?:${models})[^]{0,300}?))`;
}

export function wordsOf(name: string): string[] {
  return (name.match(/[A-Z]+(?![a-z])|[A-Z]?[a-z]+/g) ?? []).map((word) => word.toLowerCase());
}

/** `model`, `modelId`, `_model_name`, `apiModelId` and the like. */
export function namesModel(name: string): boolean {
  return /model(_?(id|name|slug))?$/i.test(name);
}

/** What an identifier says about caching. */
export class Names {
  private readonly words = loadGateWords();
  readonly markers: ReadonlySet<string>;

  constructor({ libraries }: Context, otherMarkers: readonly string[]) {
    this.markers = new Set([...libraries.markers, ...otherMarkers]);
  }

  /** `supports_prompt_cache`, `isCachingActive`, `CACHE_MODELS`. */
  saysSupport(name: string): boolean {
    return this.speaksOfCaching(name, this.words.support);
  }

  /** `supportsExtendedCacheTtl`, `ONE_HOUR_CACHE_MODELS`. */
  saysLongTtl(name: string): boolean {
    const words = wordsOf(name);
    const rest = words.filter((word) => !this.words.lifetime.includes(word));
    return rest.length < words.length && this.saysSupport(rest.join("_"));
  }

  /** `options.forceCache`, `provider === "bedrock"`, but not `info.supportsCaching`. */
  saysSetting(text: string): boolean {
    const words = wordsOf(text);
    const hasAny = (list: readonly string[]): boolean => words.some((word) => list.includes(word));
    return hasAny(this.words.settings) && !hasAny(this.words.lookups);
  }

  /** `addCacheBreakpoints`, `_apply_prompt_caching`. */
  addsMarkers(name: string): boolean {
    return this.speaksOfCaching(name, this.words.adds, this.words.marker) && !/^_?(should|can|is)/.test(name);
  }

  removes(name: string): boolean {
    return wordsOf(name).some((word) => this.words.removes.includes(word));
  }

  /** `stripCacheControl`, `_without_cache_points`. */
  removesMarkers(name: string): boolean {
    const rest = wordsOf(name).filter((word) => !this.words.removes.includes(word));
    return /cach/i.test(name) && this.removes(name) && this.speaksOfCaching(rest.join("_"), this.words.marker);
  }

  /** The words of a name that do more than tell models apart: `thinking` in `THINKING_MODELS`. */
  topicsOf(name: string): string[] {
    return wordsOf(name).filter((word) => !this.words.neutral.includes(word));
  }

  /** It has a cache word, none that changes the subject, and one from each of the lists. */
  speaksOfCaching(name: string, ...lists: readonly (readonly string[])[]): boolean {
    if (!/cach/i.test(name)) return false;
    const words = wordsOf(name);
    const hasAny = (list: readonly string[]): boolean => words.some((word) => list.includes(word));
    return !hasAny(this.words.other) && [this.words.cache, ...lists].every(hasAny);
  }
}
