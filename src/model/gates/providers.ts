import type { Span } from "../../files/source.js";
import type { Context, Run } from "../../analysis/collector.js";
import { seedOffsets } from "../../machine/entries.js";
import { Evaluator } from "../../machine/concrete.js";
import { conditionsSince } from "../../machine/conditions.js";
import type { Machine } from "../../machine/machine.js";
import type { Term, Value } from "../../machine/values.js";
import { isOp, stringOf } from "../../machine/values.js";
import { findTerm } from "../markers/conditions.js";
import type { Catalogue } from "./catalogue.js";
import type { Control } from "./controls.js";
import { nameSpan } from "./controls.js";
import { wordsOf } from "./names.js";
import type { Effect, ProviderGate } from "./site.js";
import { verdictOf } from "./trials.js";

const VENDOR = /^(anthropic|claude)$/i;
const SELECTOR = /provider|platform|backend|vendor/i;
/** A provider's name where code tests it, lists it in a type or an enum, or gives it as a setting. */
const CHOSEN = String.raw`(?<=(?:==|\bcase|\||[pP]rovider\w*["']?\s?[:=]|^\s+[A-Z]\w+ =)\s?["'])`;

/** Markers that are sent only where the provider's name is the vendor's own. */
export interface VendorTest {
  readonly at: Span;
  readonly effect: Effect;
  /** The platforms, among those that serve the vendor's models, whose names fail. */
  readonly refused: readonly string[];
}

export function vendorTestOf(run: Run, markers: Control, catalogue: Catalogue): VendorTest | undefined {
  const { m } = run;
  const [way] = markers;
  const condition = way?.conditions.find(({ test, at }) => at && selectorIn(m, test));
  const selector = condition && selectorIn(m, condition.test);
  if (!way || !condition?.at || !selector) return undefined;
  const suppose = (name: string): Evaluator =>
    new Evaluator(m, (term) => (term === selector ? { value: name } : undefined));
  const other = suppose("unheard-of");
  // A test that also picks the request is a router, and the other providers have code of their own.
  const isRouter = run
    .invocations()
    .some(({ moment }) => other.holds(conditionsSince(moment.path, undefined)) === false);
  if (isRouter || verdictOf(markers, other) !== false) return undefined;
  const refused = catalogue.resellers().filter((platform) => verdictOf(markers, suppose(platform)) === false);
  return { at: nameSpan(condition.at, ""), effect: way.effect, refused };
}

/** The unknown that a test compares with the vendor's name. */
function selectorIn(m: Machine, test: Value): Term | undefined {
  const comparison = findTerm(
    m,
    test,
    (term) =>
      isOp(term, "==") &&
      /anthropic|claude/i.test(textOf(term)) &&
      term.args.some((arg) => VENDOR.test(stringOf(m.force(arg)) ?? "")),
  );
  const [subject] = comparison?.args ?? [];
  return subject && findTerm(m, subject, ({ op, key }) => (op === "param" || op === "member") && SELECTOR.test(key));
}

function textOf({ made: { at } }: Term): string {
  return at.file.text.slice(at.start, at.end);
}

/** The tests that leave out a platform on which the project offers the vendor's models, and never marks for. */
export function providerGatesOf(
  tests: readonly VendorTest[],
  marking: readonly string[],
  { program, table }: Context,
  catalogue: Catalogue,
): ProviderGate[] {
  if (tests.length === 0) return [];
  const texts = marking.map((path) => `${path} ${program.project.read(path)?.text ?? ""}`);
  const offered = [...catalogue.mentions().keys()].flatMap((spelling) => table.identify(spelling) ?? []);
  const choiceOf = (platform: string): Span | undefined => {
    const isMarked = (text: string): boolean =>
      new RegExp(platform, "i").test(text) || (platform === "bedrock" && /cache_?point/i.test(text));
    const isOffered = offered.some((model) => model.platform === platform && model.vendor === "anthropic");
    const pattern = new RegExp(`${platform}(?<=${CHOSEN}[\\w-]*)`, "gm");
    for (const path of texts.some(isMarked) ? [] : program.project.sources) {
      const file = program.project.read(path);
      for (const offset of file ? seedOffsets(file, [pattern]) : []) {
        const before = /[\w-]*$/.exec(file?.text.slice(Math.max(0, offset - 30), offset) ?? "")?.[0] ?? "";
        const name = before + (/^[\w-]+/.exec(file?.text.slice(offset, offset + 40) ?? "")?.[0] ?? "");
        const start = offset - before.length;
        const isForVendor = wordsOf(name).some((word) => VENDOR.test(word));
        if (file && (isOffered || isForVendor)) return { file, start, end: start + name.length };
      }
    }
    return undefined;
  };
  const choices = new Map(catalogue.resellers().map((platform) => [platform, choiceOf(platform)]));
  return tests.flatMap(({ at, effect, refused }) => {
    const leftOut = refused.flatMap((platform) => {
      const [chosen, model] = [
        choices.get(platform),
        table.models(platform).find(({ vendor }) => vendor === "anthropic"),
      ];
      return chosen && model ? [{ name: table.platform(platform)?.name ?? platform, at: chosen, model }] : [];
    });
    return leftOut.length > 0 ? [{ at, effect, leftOut }] : [];
  });
}
