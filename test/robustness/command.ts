// Runs the built command under a cap on time and memory, so that a scan that runs away fails its test and no other.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { CLI } from "../package.js";
import { AS_OF } from "./sample.js";

const CAP = { megabytes: 512, seconds: 50 };

export function start(cwd, args, nodeArgs = []) {
  const node = [`--max-old-space-size=${CAP.megabytes}`, ...nodeArgs];
  const child = spawn(process.execPath, [...node, CLI, "scan", "--as-of", AS_OF, ...args], {
    cwd,
    timeout: CAP.seconds * 1000,
    killSignal: "SIGKILL",
    env: { ...process.env, FORCE_COLOR: "", NO_COLOR: "1" },
  });
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) child[name].setEncoding("utf8").on("data", (text) => (output[name] += text));
  const ended = once(child, "close").then(([status, signal]) => ({
    status,
    signal,
    stdout: output.stdout,
    stderr: output.stderr.replace(/^Analysing: .*\n/gm, ""),
  }));
  return { child, ended };
}

export const run = (cwd, ...args) => start(cwd, args).ended;
