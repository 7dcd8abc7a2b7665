import type { ScanFinding } from "../findings/result.js";
import { printable } from "../report/printable.js";

/** ESLint has one place for a message, so the text names the other end of a flow that leaves the file. */
export function messageOf({ message, location, flow, help }: ScanFinding): string {
  const far = [flow.at(-1), flow[0]].find((step) => step && step.location.path !== location.path);
  const where = far ? ` (${far.location.path}:${far.location.line}: ${far.label})` : "";
  return printable(`${message}${where}. Help: ${help}`);
}
