// Measures the time from an edit to its diagnostics through `cachelint lsp`, and holds the findings to the command's.
// Usage: npm run build && npm run bench:edits -- PROJECT [FILES]. It writes nothing to the project.
import { existsSync, readFileSync, readdirSync } from "node:fs";
import { cpus } from "node:os";
import { join, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { scan } from "../dist/index.js";
import { reportAgreement } from "./agreement.js";
import { startEditor } from "./lsp-client.js";

const CODE = /(?<!\.d|\.test|\.spec)\.(?:[cm]?[jt]sx?|py)$/;
const LEFT_OUT = /(?:^|\/)(?:node_modules|dist|\.git|\.venv|__\w+__|tests?|e2e)\//;
const ABOUT_PROMPTS = /cache_control|cachePoint|cache_?read|cached_?tokens|system_?prompt/i;

const [project, count = "20", ...rest] = process.argv.slice(2);
if (!project || !(Number(count) >= 1) || rest.length > 0)
  throw new Error("usage: npm run bench:edits -- PROJECT [FILES]");
const cwd = resolve(project);
const textOf = (file) => readFileSync(file, "utf8");
const candidates = readdirSync(cwd, { recursive: true })
  .map((path) => path.replaceAll(sep, "/"))
  .filter((path) => CODE.test(path) && !LEFT_OUT.test(path))
  .sort()
  .filter((path) => ABOUT_PROMPTS.test(textOf(join(cwd, path))));
const paths = candidates.filter((_, index) => index % Math.ceil(candidates.length / Number(count)) === 0);
if (paths.length === 0) throw new Error(`no file in ${cwd} mentions prompts or caching`);

/** Each builds on the one before: a letter in the longest string, a new statement at the end, a line at the top. */
const EDITS = [
  (text) => {
    const [longest] = [...text.matchAll(/(?<=["'`])\w[\w ,.]* [\w ,.]+/g)].sort((a, b) => b[0].length - a[0].length);
    return longest ? `${text.slice(0, longest.index)}x${text.slice(longest.index)}` : `${text}\n"x"`;
  },
  (text, path) => `${text}\n${path.endsWith(".py") ? "" : "var "}edited = 1\n`,
  (text) => text.replace(/^(?:#!.*\n)?/, "$&\n"),
];

const editor = await startEditor(fileURLToPath(new URL("../dist/cli.js", import.meta.url)), [cwd], {
  flags: ["--min-severity", "note"],
});
// The time that the server's main thread has run, where Linux tells it.
const schedstat = `/proc/${editor.pid}/schedstat`;
const cpuTime = () => (existsSync(schedstat) ? Number(textOf(schedstat).split(" ")[0]) / 1e6 : NaN);
async function timed(path, act) {
  const [start, cpu] = [performance.now(), cpuTime()];
  await act();
  return { path, wall: performance.now() - start, cpu: cpuTime() - cpu };
}

console.log(`Node ${process.versions.node}, ${cpus().length} x ${cpus()[0]?.model}`);
const rows = [];
for (const path of paths) {
  const file = join(cwd, path);
  let text = textOf(file);
  const opened = await timed(path, () => editor.open(file, text));
  if (path === paths[0])
    console.log(`First diagnostics: ${Math.round(opened.wall)} ms, CPU ${Math.round(opened.cpu)} ms`);
  for (const edit of EDITS) rows.push(await timed(path, () => editor.type(file, (text = edit(text, path)))));
  const times = rows.slice(-EDITS.length).map(({ wall }) => String(Math.round(wall)).padStart(6));
  console.log(`${times.join("")} ms  ${path}`);
  await editor.type(file, textOf(file));
  await editor.close(file);
}
console.log(
  `After ${rows.length} edits to ${paths.length} of the ${candidates.length} files that mention prompts or caching:`,
);
for (const key of ["wall", "cpu"]) {
  const sorted = rows.map((row) => row[key]).sort((a, b) => a - b);
  const at = (share) => Math.round(sorted[Math.ceil(share * sorted.length) - 1]);
  console.log(`  ${key.padEnd(4)}  median ${at(0.5)} ms, 90th percentile ${at(0.9)} ms, most ${at(1)} ms`);
}

const { findings, root } = await scan({ cwd, minSeverity: "note" });
const expected = findings.map(({ rule, location }) => {
  const { line, column } = location.inFile ?? location;
  return `${resolve(cwd, root, location.path)}:${line}:${column} ${rule}`;
});
const actual = [];
const withFindings = findings.map(({ location }) => resolve(cwd, root, location.path));
for (const file of new Set([...withFindings, ...paths.map((path) => join(cwd, path))])) {
  for (const { code, range } of await editor.open(file, textOf(file).replace(/^\ufeff/, "")))
    actual.push(`${file}:${range.start.line + 1}:${range.start.character + 1} ${code}`);
}
await editor.quit();
reportAgreement("server", actual, expected);
