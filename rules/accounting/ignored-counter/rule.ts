import { NOUNS } from "../../../src/analysis/usage/buckets.js";
import type { Omission } from "../../../src/analysis/usage/omissions.js";
import { omissions } from "../../../src/analysis/usage/omissions.js";
import { cite } from "../../../src/capabilities/table.js";
import type { Rule } from "../../rule.js";

function messageOf({ record, bucket, available, isRead, wanted, blank, sibling }: Omission): string {
  const effect = `so ${bucket === "read" ? "cache hits" : "cache writes"} do not show`;
  if (wanted === undefined) return `${available} is never read, ${effect}`;
  const proof = sibling ? "other code fills it" : `${record.lookalike?.name} has it`;
  const state = blank ? "is hard-coded" : record.room[bucket] ? "is left out" : `is left out, though ${proof}`;
  return `${available} is ${isRead ? "read, yet" : "never read and"} ${wanted} ${state}, ${effect}`;
}

export default {
  id: "accounting/ignored-counter",
  summary: "A usage record has room for cached tokens and never gets them",
  question: "Does the count of cached tokens reach this record, or its readers, in some other way?",
  *check(sites) {
    for (const omission of omissions(sites, sites.table)) {
      const { record, counter, field, bucket, available, wanted, blank, sibling, isSure } = omission;
      const isBlankHere =
        record.kind === "object" &&
        blank?.at.file === field.at.file &&
        blank.at.start >= record.at.start &&
        blank.at.end <= record.at.end;
      const at = field.isHandedDown ? counter.at : isBlankHere ? blank.at : field.at;
      const fact = counter.shape?.fields.find(({ path }) => path === available)?.fact;
      yield {
        impact: isSure ? "warning" : "note",
        kind: "any",
        message: messageOf(omission),
        primary: { at, label: `no ${NOUNS[bucket]} are recorded` },
        path: [
          { at: counter.at, label: `${counter.path} is read from a usage object that also has ${available}` },
          ...(sibling && !blank
            ? [{ at: sibling.at, label: `a record of the same kind gets ${sibling.path} here` }]
            : []),
          { at: field.at, label: "the record is filled" },
        ],
        facts: fact ? [cite(fact)] : [],
        help: `${wanted === undefined ? "record" : `fill ${wanted} from`} ${available}${counter.convention === "exclusive" ? `; ${counter.path} leaves the ${NOUNS[bucket]} out, so totals need them too` : ""}`,
        doubts: field.sums.flatMap(({ doubts }) => doubts),
      };
    }
  },
} satisfies Rule;
