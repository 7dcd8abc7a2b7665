import { spawn, type ChildProcess } from "node:child_process";
import { constants } from "node:os";
import { isatty } from "node:tty";
import { InputError } from "../files/errors.js";
import { printable } from "../report/printable.js";
import { counted } from "../report/quantity.js";
import { Recorder } from "../trace/record/recorder.js";
import { Spool } from "../trace/record/spool.js";

export interface RecordFlags {
  readonly output: string;
}

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
/** As shells have it. */
const KILLED = 128;
const COLLECT_EVERY_MS = 50;

/** Gives the command's exit code. Standard output is the command's alone. */
export async function runRecord(command: readonly string[], { output }: RecordFlags): Promise<number> {
  if (output === "-") throw new InputError("the recording needs a file, since standard output is the command's");
  const recorder = await Recorder.open(output);
  let exitCode: number;
  try {
    exitCode = await runObserved(command, recorder);
    recorder.finish();
  } finally {
    await recorder.close();
  }
  summarise(recorder, output);
  return exitCode;
}

async function runObserved([program = "", ...args]: readonly string[], recorder: Recorder): Promise<number> {
  const spool = new Spool();
  const collect = (): void => {
    try {
      for (const traffic of spool.take()) recorder.add(traffic);
    } catch (error) {
      recorder.failure ??= (error as Error).message;
    }
  };
  const timer = setInterval(collect, COLLECT_EVERY_MS);
  try {
    return await finished(spawn(program, args, { env: spool.environment(process.env), stdio: "inherit" }), program);
  } finally {
    clearInterval(timer);
    collect();
    recorder.missed += spool.remove();
  }
}

function finished(child: ChildProcess, program: string): Promise<number> {
  // A terminal sends Ctrl-C to the command itself, and a second one would cut its clean-up short.
  const forward = (signal: NodeJS.Signals): void => void ((signal !== "SIGINT" || !isatty(0)) && child.kill(signal));
  for (const signal of SIGNALS) process.on(signal, forward);
  return new Promise<number>((resolve, reject) => {
    child.once("error", ({ code, message }: NodeJS.ErrnoException) => {
      const cause = code === "ENOENT" ? "no such command" : code === "EACCES" ? "permission denied" : message;
      reject(new InputError(`cannot run ${program}: ${cause}`));
    });
    child.once("exit", (code, signal) => resolve(code ?? KILLED + constants.signals[signal ?? "SIGKILL"]));
  }).finally(() => SIGNALS.forEach((signal) => process.off(signal, forward)));
}

function summarise({ recorded, missed, held, failure, keepsEarlier }: Recorder, output: string): void {
  if (missed > 0 || failure !== undefined) {
    const cause = failure ?? "a process was killed or left running, or a body was too large or could not be copied";
    say(`warning: ${missed > 0 ? counted(missed, "request") : "the run"} could not be recorded: ${cause}`);
  }
  if (recorded > 0) return say(`Recorded ${counted(recorded, "request")} in ${output}.`);
  if (held.length > 0)
    say(`warning: nothing was recorded: ${counted(held.length, "request")} failed, and none succeeded`);
  else if (missed === 0) {
    say("warning: nothing was recorded: no call to a model was seen. It may be that the command");
    say("  - ended before its first call, or replays cached or mocked responses");
    say("  - makes its calls from a language other than Node or Python, or over gRPC or a WebSocket");
    say("  - makes them in a container, or in a server that was already running");
    say("  - replaces NODE_OPTIONS or PYTHONPATH, or starts Python with -E, -I or -S");
  }
  if (keepsEarlier) say(`${output} still holds the earlier recording.`);
}

function say(line: string): void {
  process.stderr.write(`${printable(line)}\n`);
}
