import { InvalidArgumentError, Option, type Command } from "commander";
import { InputError } from "../files/errors.js";
import { CHECKS, DEFAULT_BOUNDS, type GuardOptions } from "../guard/options.js";

/** `--guard`, and for each option of the guard a flag `--guard-<option>`. */
export type GuardFlags = { readonly guard?: boolean } & {
  readonly [Name in keyof GuardOptions as `guard${Capitalize<Name>}`]?: GuardOptions[Name];
};

const FLAGS: Readonly<Record<keyof GuardOptions, readonly [flag: string, help: string]>> = {
  model: ["--guard-model <id>", "the model to ask"],
  baseUrl: ["--guard-base-url <url>", "an OpenAI-compatible endpoint (default: OPENAI_BASE_URL, else OpenAI)"],
  notes: ["--guard-notes", "also ask about notes, and raise the confirmed ones to warnings"],
  maxCalls: ["--guard-max-calls <n>", "most requests, retries included"],
  maxTokens: ["--guard-max-tokens <n>", "most input and output tokens in all"],
  maxOutputTokens: ["--guard-max-output-tokens <n>", "most tokens in one answer, reasoning included"],
  maxLookups: ["--guard-max-lookups <n>", "most look-ups for one finding"],
  concurrency: ["--guard-concurrency <n>", "most requests at once"],
  callTimeout: ["--guard-call-timeout <seconds>", "time for one request"],
  timeout: ["--guard-timeout <seconds>", "time for all requests"],
  verdicts: ["--guard-verdicts <file>", "where verdicts are kept (default: the user's cache folder)"],
  dryRun: ["--guard-dry-run", "print the first requests as JSON Lines and their cost, and send nothing"],
  showDropped: ["--guard-show-dropped", "list the dropped findings with their reasons"],
};
const NAMES = Object.keys(FLAGS) as (keyof GuardOptions)[];

export function addGuardFlags(command: Command): void {
  const declare = (option: Option): unknown => command.addOption(option.helpGroup("Guard (key: OPENAI_API_KEY):"));
  declare(new Option("--guard", "send the findings' code to a model, and drop false alarms"));
  for (const name of NAMES) {
    const [flag, help] = FLAGS[name];
    const bound = (DEFAULT_BOUNDS as Partial<Record<string, number>>)[name];
    const option = new Option(flag, bound === undefined ? help : `${help} (default: ${bound})`);
    if (option.required) {
      option.argParser((text) => {
        const value = bound === undefined || text.trim() === "" ? text : Number(text);
        const [expected, holds] = CHECKS[name];
        if (!holds(value)) throw new InvalidArgumentError(`It must be ${expected}.`);
        return value;
      });
    }
    declare(option);
  }
}

/** Undefined where the guard is off. */
export function guardOptions(flags: GuardFlags): GuardOptions | undefined {
  const valueOf = (name: keyof GuardOptions): unknown =>
    flags[new Option(FLAGS[name][0]).attributeName() as keyof GuardFlags];
  const given = NAMES.filter((name) => valueOf(name) !== undefined);
  if (!flags.guard && !flags.guardDryRun) {
    if (given[0]) throw new InputError(`${FLAGS[given[0]][0].split(" ")[0]} needs --guard`);
    return undefined;
  }
  if (flags.guardModel === undefined) throw new InputError("the guard needs a model: name one with --guard-model");
  return { ...Object.fromEntries(given.map((name) => [name, valueOf(name)])), model: flags.guardModel };
}
