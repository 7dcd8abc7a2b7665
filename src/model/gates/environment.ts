// The address that a project gives Anthropic's clients through its own environment.
import type { Span } from "../../files/source.js";
import { textsOf } from "../../flow/texts.js";
import { isLibraryValue } from "../../program/origin.js";
import type { Context } from "../collector.js";
import { tablesWith } from "./writes.js";

const VARIABLE = "ANTHROPIC_BASE_URL";
const STORES = new Set(["os.environ", "process.env"]);

/** `os.environ["ANTHROPIC_BASE_URL"] = url` in running code, where the provider there caches without markers. */
export function redirectionIn({ program, table }: Context): Span | undefined {
  const { facts } = program;
  const cachesUnasked = (url: string): boolean =>
    ["implicit", "both"].includes(table.surfaceAt(url, "anthropic")?.mode?.value ?? "");
  return tablesWith(program, VARIABLE)
    .flatMap(({ stores }) => stores.get(VARIABLE) ?? [])
    .find(
      ({ at, object, value }) =>
        facts.origins(object).some((origin) => isLibraryValue(origin) && STORES.has(origin.api)) &&
        facts.standingOf(at) === "live" &&
        textsOf(facts, value).some(cachesUnasked),
    )?.at;
}
