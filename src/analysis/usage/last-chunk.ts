// Chat Completions sends usage in one last chunk, if asked. Finds the code that never asks, or never sees that chunk.
import { fileMatches } from "../../files/search.js";
import { leaves } from "../../machine/cases.js";
import { conditionsSince } from "../../machine/conditions.js";
import type { Machine } from "../../machine/machine.js";
import type { Condition, Value } from "../../machine/values.js";
import { isOp, numberOf } from "../../machine/values.js";
import type { Origins } from "./origins.js";
import type { Counter, StreamUse, UnaskedStream } from "./sites.js";

export function unaskedStreams(origins: Origins): UnaskedStream[] {
  const { m, run, context } = origins;
  return run.invocations().flatMap(({ call, options, target, moment }) => {
    const surface = target.surface ?? (target.format === undefined ? undefined : context.table.surface(target.format));
    const fact = surface?.streaming;
    const option = fact?.value.requires;
    const streams = options.some(({ fields }) => {
      const flag = fields.get("stream");
      return flag?.kind === "constant" && flag.value === true;
    });
    const mayAsk = options.some(
      ({ fields, rest, entries }) =>
        rest.length + entries.length > 0 || [option?.split(".")[0] ?? "", "extra_body"].some((key) => fields.has(key)),
    );
    if (!fact || option === undefined || !streams || mayAsk) return [];
    const results = call ? leaves(m, call.result, 4) : [];
    const read = m.events.reads.find(({ key, base, moment: { loop } }) => {
      const { chain, root } = key === "usage" ? origins.chainOf(m.force(base)) : { chain: [], root: base };
      // The events of a body that is sent by hand are parsed by hand.
      if (!call) return key === "usage" && loop !== undefined && isOp(root, "call") && /^(parse|loads)$/.test(root.key);
      return chain.join() === "[]" && results.includes(root);
    });
    return read
      ? [{ at: moment.at, readAt: read.moment.at, option, fact, isSurfaceKnown: target.surface !== undefined }]
      : [];
  });
}

/** Usage that is read only from chunks with a choice, though the chunk that has it has none. */
export function unreachedUsage(origins: Origins, counters: readonly Counter[]): StreamUse[] {
  const { m } = origins;
  return counters.flatMap((counter): StreamUse[] => {
    const { role, origin, shape, at } = counter;
    const option = shape?.surface?.streaming?.value.requires?.split(".").at(-1);
    if (role !== "input" || option === undefined || !fileMatches(at.file, option)) return [];
    if (origin.isOtherVendor || (origin.platform ?? shape?.surface?.platform) !== shape?.surface?.platform) return [];
    const holder = origins.holderOf(origin);
    const [chunk] = isOp(holder, "member") ? holder.args : [];
    const reads = holder ? origins.reads(holder) : [];
    const isSkipped = reads.every(({ moment }) =>
      conditionsSince(moment.path, undefined).some((condition) => chunk && needsChoice(m, condition, chunk)),
    );
    return reads[0] && isSkipped ? [{ kind: "unreached", at: reads[0].moment.at, counter, earlier: undefined }] : [];
  });
}

/** Whether a condition holds only where a chunk's `choices` has an element. */
function needsChoice(m: Machine, { test, holds }: Condition, chunk: Value): boolean {
  const isEmptiness = isOp(test, "==") && numberOf(test.args[1]) === 0;
  let subject = isEmptiness ? (holds ? undefined : test.args[0]) : holds ? test : undefined;
  // In JavaScript an empty array is truthy.
  let isInside = chunk.kind === "term" && chunk.made.at.file.language === "python";
  while (subject?.kind === "term" && ["member", "index", "len"].includes(subject.op)) {
    const base: Value | undefined = subject.args[0] && m.peek(subject.args[0]);
    if (subject.key === "choices") return isInside && base === chunk;
    [subject, isInside] = [base, true];
  }
  return false;
}
