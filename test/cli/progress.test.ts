import { expect, test, vi } from "vitest";
import { startProgress } from "../../src/cli/progress.js";

test.each([
  [true, ["\r\x1b[KAnalysing: 20%", "\r\x1b[KAnalysing: 40%", "\r\x1b[K"]],
  [false, ["Analysing: 40%\n"]],
])("progress waits until a scan is long (terminal: %s)", (isTTY, expected) => {
  vi.stubEnv("TERM", "xterm");
  const written = [];
  let now = 0;
  const progress = startProgress({ isTTY, write: (text) => written.push(text) }, () => now);
  [500, 1000, 1050, 10_000].forEach((time, index) => {
    now = time;
    progress.update(index + 1, 10);
  });
  progress.clear();
  expect(written).toEqual(expected);
});
