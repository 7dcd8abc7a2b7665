// Measures the inventory on a sample of calls that were found without it. See corpus/README.md.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { Command, InvalidArgumentError } from "commander";
import { modelCalls } from "./model-calls.js";
import { table } from "./table.js";

const STATUSES = ["cached", "broken", "uncached", "unsure"];

/** All candidates, in an order that only the seed decides, with `perProject` at most from each tree. */
function draw(trees, { seed, perProject }) {
  const hashOf = ({ project, path, line }) =>
    createHash("sha256").update([seed, project, path, line].join("\0")).digest("hex");
  const shuffled = (calls) => calls.toSorted((a, b) => (hashOf(a) < hashOf(b) ? -1 : 1));
  const callsIn = (tree) => modelCalls(tree).map(({ path, line }) => ({ project: basename(tree), path, line }));
  return shuffled(trees.flatMap((tree) => shuffled(callsIn(resolve(tree))).slice(0, perProject)));
}

/** The innermost row at the first of the label's places that has one. */
function rowFor(label, requests) {
  const rowsAt = ({ path, line }) =>
    requests
      .filter(({ location: at }) => at.path === path && at.line <= line && line <= at.endLine)
      .sort((a, b) => b.location.line - a.location.line);
  return [label, ...(label.places ?? [])].flatMap(rowsAt)[0];
}

function verdictOn({ providers, status }, row) {
  if (!row) return "not seen";
  if (!row.provider || row.status === "unknown") return "unknown";
  return providers.includes(row.provider) && status === row.status ? "right" : "wrong";
}

function score(file, { reports, size }) {
  const labels = readFileSync(file, "utf8")
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
  const sample = [];
  for (const label of labels) {
    if (sample.length === size) break;
    const isWhole =
      label.isRequest === false ||
      (label.isRequest === true && Array.isArray(label.providers) && STATUSES.includes(label.status));
    if (!isWhole) program.error(`${label.project} ${label.path}:${label.line} lacks isRequest, providers or a status`);
    if (label.isRequest) sample.push(label);
  }
  if (sample.length < size) program.error(`only ${sample.length} of the labels are requests, and ${size} are needed`);

  const scored = sample.map((label) => {
    const row = rowFor(label, JSON.parse(readFileSync(join(reports, `${label.project}.json`), "utf8")).requests);
    return { label, row, verdict: verdictOn(label, row) };
  });
  for (const { label, row, verdict } of scored.filter((it) => it.verdict !== "right")) {
    const said = row ? `; the inventory says ${row.provider} ${row.status}` : "";
    console.log(
      `${verdict}: ${label.project} ${label.path}:${label.line} is ${label.providers.join("|")} ${label.status}${said}`,
    );
  }
  const count = (verdict) => scored.filter((it) => it.verdict === verdict).length;
  const known = count("right") + count("wrong");
  console.log(
    table(
      ["verdict", "requests"],
      ["right", "wrong", "unknown", "not seen"].map((it) => [it, count(it)]),
    ),
  );
  console.log(`Known: ${known} of ${size}. Right: ${count("right")} of ${known}.`);
}

function positive(text) {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("It must be a whole number above 0.");
  return Number(text);
}

const program = new Command("node corpus/tools/inventory.js");
program
  .command("sample")
  .description("print the places to label, in their order, as JSON Lines")
  .argument("<trees...>", "the projects' folders")
  .option("--seed <text>", "decides the order", "1")
  .option("--per-project <count>", "the most places from one project", positive, 5)
  .action((trees, options) => draw(trees, options).forEach((call) => console.log(JSON.stringify(call))));
program
  .command("score")
  .description("compare the first labelled requests with the inventory")
  .argument("<labels>", "the sample with its labels, in the same order")
  .requiredOption("--reports <dir>", "each project's `explain --format json`, as <name of its folder>.json")
  .option("--size <count>", "how many requests count", positive, 50)
  .action(score);
program.parse();
