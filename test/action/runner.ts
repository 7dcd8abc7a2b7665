// Runs the steps of action.yml as a runner would. Only the third-party actions are stood in for.
import { spawnSync } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { PACKAGE, ROOT } from "../package.js";

export const ACTION = parse(readFileSync(join(ROOT, "action.yml"), "utf8"));

/** The build step's `npm ci` takes a while, so only scripts/check-action.sh runs it; otherwise this stands in. */
function buildWithoutInstalling(folder: string) {
  for (const name of ["package.json", "cachelint.schema.json", "capabilities", "rules", "dist", "node_modules"]) {
    cpSync(join(PACKAGE, name), join(folder, name), { recursive: true, verbatimSymlinks: true });
  }
  writeFileSync(join(folder, "built"), "");
}

function readOutputs(file: string) {
  const entries = readFileSync(file, "utf8").matchAll(/^([\w-]+)(?:=(.*)|<<(.+)\n([^]*?)\n\3)$/gm);
  return Object.fromEntries([...entries].map(([, name, line, , block]) => [name, line ?? block]));
}

/** The workflow commands in a log that a runner would obey. */
function commandsIn(log: string) {
  const commands = [];
  let token;
  for (const line of log.split(/\r\n?|\n/)) {
    if (token) token = line === `::${token}::` ? undefined : token;
    else if (line.startsWith("::stop-commands::")) token = line.slice("::stop-commands::".length);
    else if (/^\s*::|##\[/.test(line)) commands.push(line);
  }
  return commands;
}

export function runAction({
  workspace,
  temp,
  cache,
  matrix = null,
  inputs = {},
  event = {},
  env = {},
  upload = "success",
}) {
  const files = mkdtempSync(join(temp, "runner-"));
  const file = (name, text = "") => (writeFileSync(join(files, name), text), join(files, name));
  const defaults = Object.entries(ACTION.inputs).map(([name, input]) => [name, input.default]);
  const context = {
    inputs: { ...Object.fromEntries(defaults), ...inputs },
    steps: {},
    "toJSON(matrix)": JSON.stringify(matrix, null, 2),
  };
  const lookUp = (dotted) => dotted.split(".").reduce((value, key) => value?.[key], context) ?? "";
  const expand = (text) => text.replace(/\$\{\{ ([\w.()-]+) \}\}/g, (_, dotted) => lookUp(dotted));
  const expandAll = (table = {}) => Object.fromEntries(Object.entries(table).map(([key, text]) => [key, expand(text)]));
  const runner = {
    // Neither Node nor npm is on it.
    PATH: join(temp, "bin"),
    GITHUB_ACTIONS: "true",
    GITHUB_ACTION_PATH: ROOT,
    GITHUB_WORKSPACE: workspace,
    GITHUB_EVENT_PATH: file("event.json", JSON.stringify(event)),
    GITHUB_STEP_SUMMARY: file("summary"),
    GITHUB_ENV: file("env"),
    GITHUB_PATH: file("path"),
    RUNNER_TEMP: temp,
    NODE_ENV: "production",
    ...env,
  };
  const inherited = Object.entries(process.env).filter(([name]) => !/^(GITHUB_|OPENAI_|INPUT_)/.test(name));
  const holds = (condition) => {
    const [, subject, operator, wanted] = /^(\S+) ([=!]=) '(.*)'$/.exec(condition);
    return (lookUp(subject) === wanted) === (operator === "==");
  };
  let [log, status, uploaded] = ["", 0, undefined];

  for (const step of ACTION.runs.steps) {
    if (status !== 0 || (step.if && !step.if.split(" && ").every(holds))) {
      context.steps[step.id] = { outcome: "skipped" };
    } else if (step.uses?.startsWith("actions/github-script@")) {
      context.steps[step.id] = { outputs: { result: new Function(step.with.script)() } };
    } else if (step.uses?.startsWith("actions/cache/")) {
      // `cache` is a folder that stands for the cache service. Without it, the service is down.
      const { path, key } = expandAll(step.with);
      const [from, to] = step.uses.includes("/save@")
        ? [path, cache && join(cache, key)]
        : [cache && join(cache, key), path];
      const isHit = cache !== undefined && existsSync(from);
      if (isHit) cpSync(from, to, { recursive: true, verbatimSymlinks: true });
      context.steps[step.id] = { outputs: { "cache-hit": isHit ? "true" : "" } };
      if (!cache && !step["continue-on-error"]) status = 1;
    } else if (step.uses) {
      uploaded = expandAll(step.with);
      context.steps[step.id] = { outcome: upload };
      if (upload === "failure" && !step["continue-on-error"]) status = 1;
    } else if (step.id === "build" && !process.env.CACHELINT_TEST_INSTALL) {
      buildWithoutInstalling(context.steps.plan.outputs.folder);
      context.steps.build = { outcome: "success" };
    } else {
      const GITHUB_OUTPUT = file("output");
      const done = spawnSync("bash", ["--noprofile", "--norc", "-eo", "pipefail", file("step.sh", expand(step.run))], {
        cwd: workspace,
        encoding: "utf8",
        env: { ...Object.fromEntries(inherited), ...runner, ...expandAll(step.env), GITHUB_OUTPUT },
      });
      log += done.stdout + done.stderr;
      status = done.status;
      context.steps[step.id] = { outcome: status === 0 ? "success" : "failure", outputs: readOutputs(GITHUB_OUTPUT) };
    }
  }
  const outputs = Object.fromEntries(Object.entries(ACTION.outputs).map(([name, { value }]) => [name, expand(value)]));
  const read = (path) => readFileSync(path, "utf8");
  return {
    status,
    log,
    uploaded,
    steps: context.steps,
    outputs,
    commands: commandsIn(log),
    summary: read(runner.GITHUB_STEP_SUMMARY),
    leftForLaterSteps: read(runner.GITHUB_ENV) + read(runner.GITHUB_PATH),
    results: outputs["sarif-file"] ? JSON.parse(read(outputs["sarif-file"])).runs[0].results : undefined,
  };
}
