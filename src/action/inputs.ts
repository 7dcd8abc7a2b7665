import { InputError } from "../files/errors.js";
import type { Severity } from "../findings/finding.js";
import { SEVERITIES } from "../findings/severity.js";
import { defaultCategory } from "./category.js";

export interface Inputs {
  /** The arguments of `cachelint scan` that follow from the inputs. */
  readonly flags: readonly string[];
  readonly paths: readonly string[];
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

export function readInputs(): Inputs {
  // Joined to its flag, no value can pass for another flag.
  const passed = (name: string): string[] => (input(name) ? [`--${name}=${input(name)}`] : []);
  const guard = isOn("guard", "false")
    ? ["--guard", ...["guard-model", "guard-base-url", "guard-max-calls"].flatMap(passed)]
    : [];
  const level = failOn();
  return {
    flags: [...(level ? [`--fail-on=${level}`] : []), ...passed("config"), ...passed("baseline"), ...guard],
    paths: input("path")
      .split("\n")
      .map((line) => line.trim())
      .filter(Boolean),
    changedOnly: isOn("changed-only", "false"),
    upload: isOn("upload", "true"),
    category: input("category") || defaultCategory(process.env.CACHELINT_MATRIX ?? ""),
  };
}
