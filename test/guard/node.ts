import { execFile } from "node:child_process";

export const node = (cwd, ...args) =>
  new Promise((resolve) =>
    execFile(process.execPath, args, { cwd, env: { ...process.env, FORCE_COLOR: "" } }, (error, stdout, stderr) =>
      resolve({ status: error?.code ?? 0, stdout, stderr }),
    ),
  );
