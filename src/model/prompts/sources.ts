import { says } from "../../capabilities/prompt-words.js";
import type { Span } from "../../files/source.js";
import type { FunctionDef } from "../../ir/nodes.js";
import { memo } from "../../program/memo.js";
import type { Run } from "../../analysis/collector.js";
import type { Content } from "./content.js";
import { announcedClock, CLOCKS, ORDERS } from "./seeds.js";

const PRINTS_TIME = /^(to(ISO|UTC|Time|LocaleTime)String|strftime|isoformat)$/;

/**
 * Works from a changing value toward the prompt, where a walk from the request would lose its way in a registry, a
 * store or sheer size.
 */
export class Sources {
  private readonly pattern = new RegExp([CLOCKS, announcedClock(), ORDERS].map(({ source }) => source).join("|"));
  private readonly known = new WeakMap<FunctionDef, boolean>();

  /** Whether the run went through code that prints a clock, or that takes tools in an order which may vary. */
  areIn({ m, fn, module }: Run): boolean {
    const holds = ({ file, start, end }: Span): boolean => this.pattern.test(file.text.slice(start, end));
    if (!fn && this.pattern.test(module.file.text)) return true;
    if (m.events.calls.some(({ key }) => PRINTS_TIME.test(key))) return true;
    return [...m.ran].some((each) => memo(this.known, each, () => holds(each)));
  }

  /** Whether the entry point gives such a value back, so that its callers show where it goes. */
  areReturned({ m, fn }: Run, content: Content): boolean {
    const result = m.events.results.findLast((each) => each.fn === fn && each.moment.frame.depth === 0)?.value;
    if (!fn || !result) return false;
    if (/tool/i.test(fn.name) && content.disorders.of(result, m.now(fn))) return true;
    const value = m.force(result);
    const pieces = (value.kind === "object" ? [...value.fields.values()] : [value]).flatMap((each) => content.of(each));
    const isFine = pieces.some(({ origin }) => origin?.unit === "second" || origin?.unit === "minute");
    return (
      isFine &&
      (/prompt/i.test(fn.name) ||
        pieces.some(({ kind, text }) => (kind === "text" ? says(text, "clockLabel") : text === "template")))
    );
  }
}
