// Measures how long the ESLint plugin takes over a file after an edit, and holds its findings to the command's.
// Usage: npm run build && npm run bench:eslint -- PROJECT. It writes nothing to the project.
import { readFileSync, readdirSync } from "node:fs";
import { cpus } from "node:os";
import { join, resolve, sep } from "node:path";
import { Linter } from "eslint";
import typescript from "typescript-eslint";
import plugin from "../dist/eslint.js";
import { scan } from "../dist/index.js";
import { reportAgreement } from "./agreement.js";

const EDITS = 3;
/** Files measured in each group, evenly spaced by path. */
const SAMPLE = 20;
const SCRIPT = /(?<!\.d|\.test|\.spec)\.[cm]?[jt]sx?$/;
const LEFT_OUT = /(?:^|\/)(?:node_modules|dist|\.git|__\w+__|tests?|e2e)\//;
const ABOUT_PROMPTS = /cache_control|cachePoint|cache_?read|cached_?tokens|system_?prompt/i;

if (process.argv.length !== 3) throw new Error("usage: npm run bench:eslint -- PROJECT");
const cwd = resolve(process.argv[2]);
const paths = readdirSync(cwd, { recursive: true })
  .map((path) => path.replaceAll(sep, "/"))
  .filter((path) => SCRIPT.test(path) && !LEFT_OUT.test(path))
  .sort();
const textOf = (path) => readFileSync(join(cwd, path), "utf8");

// Only the plugin's rules are timed: ESLint's own parse takes the same time with and without them.
let spent = { wall: 0, cpu: 0 };
const timed = (rule) => ({
  ...rule,
  create: (context) => ({
    Program(tree) {
      const [start, usage] = [performance.now(), process.cpuUsage()];
      rule.create(context).Program(tree);
      const { user, system } = process.cpuUsage(usage);
      spent = { wall: spent.wall + performance.now() - start, cpu: spent.cpu + (user + system) / 1000 };
    },
  }),
});
const rules = Object.fromEntries(Object.entries(plugin.rules).map(([id, rule]) => [id, timed(rule)]));
const linter = new Linter({ cwd });
const config = {
  files: ["**/*.?(c|m)[jt]s?(x)"],
  languageOptions: { parser: typescript.parser },
  linterOptions: { noInlineConfig: true },
  plugins: { cachelint: { rules } },
  rules: plugin.configs.recommended.rules,
};
function lint(path, text) {
  spent = { wall: 0, cpu: 0 };
  const start = performance.now();
  const messages = linter
    .verify(text, config, join(cwd, path))
    .filter(({ ruleId }) => ruleId?.startsWith("cachelint/"));
  return { path, messages, ...spent, whole: performance.now() - start };
}

const median = (rows, key) => rows.map((row) => row[key]).sort((a, b) => a - b)[rows.length >> 1];
function measure(path) {
  const text = textOf(path);
  lint(path, text);
  // A new first line moves everything else in the file, so nothing about it can be kept.
  const runs = Array.from({ length: EDITS }, (_, edit) => lint(path, `var edit${edit};\n${text.replace(/^#!/, "//")}`));
  return { path, wall: median(runs, "wall"), cpu: median(runs, "cpu"), whole: median(runs, "whole") };
}

function describe(title, rows) {
  const figures = (key) => {
    const sorted = rows.map((row) => row[key]).sort((a, b) => a - b);
    const at = (share) => Math.round(sorted[Math.ceil(share * sorted.length) - 1]);
    return `median ${at(0.5)} ms, 90th percentile ${at(0.9)} ms, most ${at(1)} ms`;
  };
  if (rows.length === 0) return;
  console.log(`After an edit, ${title} (${rows.length})\n  plugin:      ${figures("wall")}`);
  console.log(`  plugin, CPU: ${figures("cpu")}\n  with ESLint: ${figures("whole")}`);
  for (const { path, wall } of rows.filter((row) => row.wall >= 100)) console.log(`  ${Math.round(wall)} ms ${path}`);
}

console.log(`Node ${process.versions.node}, ${cpus().length} x ${cpus()[0]?.model}`);
const sample = (all) => all.filter((_, index) => index % Math.ceil(all.length / SAMPLE) === 0);
const central = sample(paths.filter((path) => ABOUT_PROMPTS.test(textOf(path))));
const others = sample(paths.filter((path) => !ABOUT_PROMPTS.test(textOf(path))));
const first = lint(central[0] ?? paths[0], textOf(central[0] ?? paths[0]));
console.log(`First file, which loads the project: ${Math.round(first.wall)} ms, CPU ${Math.round(first.cpu)} ms`);
describe("files that mention prompts or caching", central.map(measure));
describe("other files", others.map(measure));

const { findings, root } = await scan({ cwd });
const inScripts = findings.filter(({ location }) => /\.[cm]?[jt]sx?$/.test(location.path));
const expected = inScripts.map(
  ({ rule, location: at }) => `${resolve(cwd, root, at.path)}:${at.line}:${at.column} ${rule}`,
);
const files = new Set([...central, ...others].map((path) => join(cwd, path)));
for (const { location } of inScripts) files.add(resolve(cwd, root, location.path));
const actual = [...files].flatMap((file) =>
  lint(file.slice(cwd.length + 1), readFileSync(file, "utf8")).messages.map(
    ({ ruleId, line, column }) => `${file}:${line}:${column} ${ruleId.slice("cachelint/".length)}`,
  ),
);
reportAgreement("plugin", actual, expected);
