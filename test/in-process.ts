import { vi } from "vitest";
import { main } from "../src/cli/main.js";

/** Runs the command in this process, which costs far less than a new one. Tests of pipes, signals or the bundle spawn it. */
export async function runHere(cwd: string, ...args: string[]) {
  const home = process.cwd();
  const chunks = { stdout: [], stderr: [] };
  const spies = Object.entries(chunks).flatMap(([name, list]) => [
    vi.spyOn(process[name], "write").mockImplementation((chunk) => list.push(Buffer.from(chunk)) > 0),
    vi.spyOn(process[name], "on").mockReturnThis(),
  ]);
  vi.stubEnv("FORCE_COLOR", "");
  process.chdir(cwd);
  try {
    const status = await main(args);
    const bytes = Buffer.concat(chunks.stdout);
    return { status, bytes, stdout: bytes.toString(), stderr: Buffer.concat(chunks.stderr).toString() };
  } finally {
    process.chdir(home);
    for (const spy of spies) spy.mockRestore();
  }
}
