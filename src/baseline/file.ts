// The stored form of a baseline.
import { existsSync } from "node:fs";
import { jsonDocument, type Route } from "../config/document.js";
import { readNamedFile } from "../files/disk.js";
import type { InputError } from "../files/errors.js";
import { compareText } from "../findings/order.js";

const VERSION = 1;

/** One accepted finding. It holds no position, and nothing that a formatter changes decides a match. */
export interface Entry {
  readonly path: string;
  readonly rule: string;
  /** The function or method around it. Empty at the top level. */
  readonly scope: string;
  /** The start of the code, for whoever reviews the file. */
  readonly code: string;
  /** Of the code. */
  readonly hash: string;
  /** A hash of what stands just before the code. It tells equal code in one scope apart. */
  readonly context: string;
  /** The ids that a model gate leaves out. */
  readonly models?: readonly string[];
}

export interface Baseline {
  readonly findings: readonly Entry[];
  /** By platform: the models that took markers by the capability table of that time, separated by spaces. */
  readonly knownModels: Readonly<Record<string, string>>;
}

/** Undefined where the file is missing or empty. `name` is how the user spelled it. */
export function readBaseline(file: string, name: string): Baseline | undefined {
  const text = existsSync(file) ? readNamedFile(file, name) : "";
  if (text.trim() === "") return undefined;
  const document = jsonDocument(name, text);
  const { version, findings, knownModels } = Object(document.value) as Record<string, unknown>;
  const refuse = (route: Route, cause: string): InputError =>
    document.fault(route, `not a cachelint baseline: ${cause}`);
  if (typeof version === "number" && version > VERSION) {
    throw document.fault(["version"], `a baseline of version ${version} needs a newer cachelint`);
  }
  if (version !== VERSION) throw refuse(["version"], `"version" must be the number ${VERSION}`);
  if (!Array.isArray(findings)) throw refuse(["findings"], '"findings" must be a list');
  if (typeof knownModels !== "object" || knownModels === null || !Object.values(knownModels).every(isString)) {
    throw refuse(["knownModels"], '"knownModels" must be an object of strings');
  }
  const entries = findings.map((written: unknown, index): Entry => {
    const fields = Object(written) as Record<string, unknown>;
    const text = (key: keyof Entry): string => {
      const value = fields[key];
      if (!isString(value)) throw refuse(["findings", index], `this entry lacks the string "${key}"`);
      return value;
    };
    const { models } = fields;
    if (models !== undefined && !(Array.isArray(models) && models.every(isString))) {
      throw refuse(["findings", index, "models"], '"models" must be a list of strings');
    }
    const path = text("path").replaceAll("\\", "/");
    return {
      path,
      rule: text("rule"),
      scope: text("scope"),
      code: text("code"),
      hash: text("hash"),
      context: text("context"),
      models,
    };
  });
  return { findings: entries, knownModels: knownModels as Baseline["knownModels"] };
}

function isString(value: unknown): value is string {
  return typeof value === "string";
}

/** The same findings give the same bytes, on any day. */
export function renderBaseline({ findings, knownModels }: Baseline): string {
  const key = ({ path, rule, scope, hash, context }: Entry): string => [path, rule, scope, hash, context].join("\0");
  const sorted = findings.toSorted((a, b) => compareText(key(a), key(b)));
  return `${JSON.stringify({ version: VERSION, findings: sorted, knownModels }, undefined, 2)}\n`;
}
