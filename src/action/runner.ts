// How a step talks to the runner: https://docs.github.com/en/actions/reference/workflows-and-actions/workflow-commands
import { randomUUID } from "node:crypto";
import { InputError } from "../files/errors.js";
import { appendToFile } from "../files/write.js";
import { printable } from "../report/printable.js";

export function variable(name: string): string {
  const value = process.env[name];
  if (!value) throw new InputError(`${name} is not set: this program runs as a step of the cachelint action`);
  return value;
}

export function setOutputs(outputs: Readonly<Record<string, string | number | boolean>>): void {
  const end = randomUUID();
  const entries = Object.entries(outputs).map(([name, value]) => `${name}<<${end}\n${value}\n${end}\n`);
  appendToFile(variable("GITHUB_OUTPUT"), entries.join(""));
}

export function addToSummary(markdown: string): void {
  appendToFile(variable("GITHUB_STEP_SUMMARY"), markdown);
}

/** Prints text that may quote scanned code, during which the runner obeys no command. */
export function log(text: string): void {
  if (text === "") return;
  const token = randomUUID();
  process.stdout.write(`::stop-commands::${token}\n${text.replace(/\n?$/, "\n")}::${token}::\n`);
}

export function announce(level: "notice" | "warning" | "error", message: string): void {
  process.stdout.write(`::${level} title=cachelint::${printable(message).replaceAll("%", "%25")}\n`);
}
