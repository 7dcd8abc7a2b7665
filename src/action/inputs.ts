import { InputError } from "../files/errors.js";
import type { Severity } from "../findings/finding.js";
import { SEVERITIES } from "../findings/severity.js";
import type { ScanOptions } from "../options.js";
import { defaultCategory } from "./category.js";

export interface Inputs {
  readonly options: ScanOptions;
  readonly changedOnly: boolean;
  readonly upload: boolean;
  readonly category: string;
}

function input(name: string): string {
  return process.env[`INPUT_${name.toUpperCase().replaceAll("-", "_")}`]?.trim() ?? "";
}

/** An expression that comes out empty gives the default. */
function choice<Value extends string>(name: string, values: readonly Value[], usual: Value): Value {
  const value = values.find((candidate) => candidate === (input(name).toLowerCase() || usual));
  if (!value) throw new InputError(`the input ${name} must be one of ${values.join(", ")}, not "${input(name)}"`);
  return value;
}

function isOn(name: string, usual: "true" | "false"): boolean {
  return choice(name, ["true", "false"], usual) === "true";
}

/** Undefined leaves it to the configuration. */
export function failOn(): Severity | "never" | undefined {
  return input("fail-on") ? choice<Severity | "never">("fail-on", [...SEVERITIES, "never"], "warning") : undefined;
}

function guardInputs(): ScanOptions["guard"] {
  const [model, baseUrl, calls] = [input("guard-model"), input("guard-base-url"), input("guard-max-calls")];
  if (!model) throw new InputError("the guard needs a model: name one with the input guard-model");
  if (!/^\d*$/.test(calls)) throw new InputError(`the input guard-max-calls must be a whole number, not "${calls}"`);
  return { model, baseUrl: baseUrl || undefined, maxCalls: calls ? Number(calls) : undefined };
}

export function readInputs(): Inputs {
  const level = failOn();
  return {
    options: {
      paths: input("path")
        .split("\n")
        .map((line) => line.trim())
        .filter(Boolean),
      config: input("config") || undefined,
      baseline: input("baseline") || undefined,
      // Only reported findings can fail a run, so failing on notes shows them.
      minSeverity: level && (level === "note" ? "note" : "warning"),
      guard: isOn("guard", "false") ? guardInputs() : undefined,
    },
    changedOnly: isOn("changed-only", "false"),
    upload: isOn("upload", "true"),
    category: input("category") || defaultCategory(process.env.CACHELINT_MATRIX ?? ""),
  };
}
