// The folder in which the hooks leave their copies, and the environment that loads the hooks.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { packageFile } from "../../files/package.js";
import { makeFreshFolder } from "../../files/write.js";
import { MODEL_PATHS } from "../wire/format.js";
import { DONE, SETTINGS_VARIABLE, type Head, type Settings } from "./hooks/protocol.js";

export interface Traffic extends Omit<Head, "requestSize"> {
  readonly request: Buffer;
  readonly response: Buffer;
}

export class Spool {
  private readonly folder = makeFreshFolder(resolve(tmpdir(), "cachelint-record-"));

  /** The hooks stay in the package, since a process that outlives `record` must still be able to start Node. */
  environment(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
    const settings: Settings = {
      spool: this.folder.path,
      paths: MODEL_PATHS,
      secretNames: "^(?!.*idempotency).*(?:auth|key|token|secret|cookie|password|signature)",
      // A placeholder such as `test` or `ollama` is no secret, and may well be a word of the prompt.
      minSecret: 12,
      maxSize: 128 * 2 ** 20,
    };
    const preload = `--require "${packageFile("dist", "hooks", "node.cjs").replace(/["\\]/g, "\\$&")}"`;
    return {
      ...env,
      [SETTINGS_VARIABLE]: JSON.stringify(settings),
      NODE_OPTIONS: [preload, env["NODE_OPTIONS"]].filter(Boolean).join(" "),
      PYTHONPATH: [packageFile("dist", "hooks", "python"), env["PYTHONPATH"]].filter(Boolean).join(delimiter),
    };
  }

  /** The exchanges that have ended, in the order of sending. Each leaves the folder as it is read. */
  *take(): Generator<Traffic> {
    for (const name of readdirSync(this.folder.path)
      .sort()
      .filter((candidate) => candidate.endsWith(DONE))) {
      const bytes = readFileSync(join(this.folder.path, name));
      const start = bytes.indexOf("\n") + 1;
      const { requestSize, ...head } = JSON.parse(bytes.toString("utf8", 0, start)) as Head;
      this.folder.remove(name);
      const end = start + requestSize;
      yield { ...head, request: bytes.subarray(start, end), response: bytes.subarray(end) };
    }
  }

  /** Gives the number of requests that had begun, and were not taken. */
  remove(): number {
    const left = existsSync(this.folder.path) ? readdirSync(this.folder.path).length : 0;
    this.folder.remove();
    return left;
  }
}
