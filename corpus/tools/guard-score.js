// Compares the guard's outcomes with labels.
import { readFileSync } from "node:fs";
import { keyOf, signatureFor } from "./fresh.js";
import { table } from "./table.js";

const OUTCOMES = ["guarded", "not-guarded", "unsure", "unchecked", "waiting"];

function readRows(file) {
  return readFileSync(file, "utf8")
    .split("\n")
    .flatMap((text, index) => {
      if (!text.trim()) return [];
      const fault = (cause) => new Error(`${file}:${index + 1}: ${cause}`);
      let row;
      try {
        row = Object(JSON.parse(text.trim()));
      } catch {
        throw fault("it is not JSON");
      }
      const missing = ["repo", "rule", "path", "line"].find((field) => !row[field]);
      if (missing) throw fault(`it has no "${missing}"`);
      return { ...row, fault };
    });
}

/** The last line about each finding. */
export function readResults(file) {
  return [...new Map(readRows(file).map((row) => [keyOf(row), row])).values()];
}

/** Its project is done, and no call failed. A finding that cannot be sent is unchecked with no call. */
export const isAnswered = ({ isFinal, outcome, calls }) => isFinal && (outcome !== "unchecked" || calls === 0);

/** Labels of other findings are passed over, so one file can serve all batches. */
function withLabels(results, file) {
  const byKey = new Map(results.map((result) => [keyOf(result), { ...result, label: "unlabelled" }]));
  for (const row of file ? readRows(file) : []) {
    const [result, label] = [byKey.get(keyOf(row)), String(row.label)];
    if (label !== "true" && label !== "false") throw row.fault('the label is not "true" or "false"');
    if (!result || !signatureFor(row, result.evidence)) continue;
    if (![label, "unlabelled"].includes(result.label)) throw row.fault("an earlier line gives the other label");
    result.label = label;
  }
  return [...byKey.values()];
}

function share(part, whole) {
  return `${part.length} of ${whole.length}${whole.length > 0 ? ` (${(part.length / whole.length).toFixed(2)})` : ""}`;
}

export function printScore(options) {
  const results = withLabels(readResults(options.results), options.labels);
  const isNote = ({ severity }) => severity === "note";
  const labelled = (label, group) => group.filter((result) => result.label === label);
  const having = (outcome, group) => group.filter((result) => result.outcome === outcome);
  for (const result of options.list ? results : []) {
    const { label, severity, raised, outcome, reason = "" } = result;
    console.log(`[${label} ${severity}] ${keyOf(result)} ${raised ? "raised" : outcome}: ${JSON.stringify(reason)}`);
  }
  const rows = [false, true].flatMap((ofNotes) =>
    ["true", "false", "unlabelled"].flatMap((label) => {
      const group = labelled(label, results).filter((result) => isNote(result) === ofNotes);
      const counts = [...OUTCOMES.map((outcome) => having(outcome, group)), group.filter(({ raised }) => raised)];
      const name = `${label} ${ofNotes ? "notes" : "errors and warnings"}`;
      return group.length > 0 ? [[name, group.length, ...counts.map(({ length }) => length)]] : [];
    }),
  );
  const verdicts = [...new Set(results.flatMap(({ verdict }) => verdict ?? []))].sort().map((verdict) => {
    const group = results.filter((result) => result.verdict === verdict);
    return [verdict, labelled("true", group).length, labelled("false", group).length];
  });
  // Of the notes beyond the sample only the raised ones need a label, so they would bias these shares.
  const sample = results.filter(({ isSampled }) => isSampled);
  const dropped = (label) => {
    const all = labelled(label, sample);
    const [overall, ofWarnings] = [all, all.filter((it) => !isNote(it))].map((it) => share(having("guarded", it), it));
    return `${overall}; of the errors and warnings, ${ofWarnings}`;
  };
  const raised = results.filter((result) => result.raised);
  const judged = raised.filter(({ label }) => label !== "unlabelled");
  const inputs = results.flatMap(({ calls, input }) => (calls > 0 ? [input] : [])).sort((a, b) => a - b);
  const median = (inputs[(inputs.length - 1) >> 1] + inputs[inputs.length >> 1]) / 2;
  console.log(`${table(["label", "findings", ...OUTCOMES, "raised"], rows)}

${table(["verdict", "true", "false"], verdicts)}

false findings removed: ${dropped("false")}
true findings lost: ${dropped("true")}
raised notes that are right: ${share(labelled("true", judged), judged)}
median input tokens for one finding: ${inputs.length > 0 ? `${Math.round(median)} (most: ${inputs.at(-1)})` : "-"}
calls: ${results.reduce((sum, { calls = 0 }) => sum + calls, 0)}`);

  const open = results.filter((result) => !isAnswered(result));
  const unlabelled = labelled("unlabelled", results).filter((result) => result.isSampled || result.raised);
  if (open.length > 0) console.log(`NOT FINAL: ${open.length} findings wait or had a call fail`);
  if (unlabelled.length > 0) console.log(`NOT FINAL: ${unlabelled.length} findings need a label`);
  if (options.labels) for (const result of unlabelled) console.log(`needs a label: ${keyOf(result)}`);
}
