import { spawn } from "node:child_process";
import { once } from "node:events";
import { CLI } from "../package.js";

export const cachelint = (cwd: string, args: string[], env = {}) => start(cwd, process.execPath, [CLI, ...args], env);

/** It inherits only PATH, so that no key, proxy or base URL of this machine takes part. */
export function start(cwd: string, program: string, args: string[], env = {}) {
  const child = spawn(program, args, { cwd, env: { PATH: process.env.PATH, ...env } });
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) child[name].setEncoding("utf8").on("data", (text) => (output[name] += text));
  return Object.assign(
    once(child, "close").then(([status]) => ({ status, ...output })),
    { child },
  );
}
