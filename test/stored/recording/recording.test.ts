import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { fingerprint } from "../../../src/trace/hashes.js";
import { readInput } from "../../../src/trace/input/read.js";
import { trace } from "../../../src/trace/trace.js";
import { REQUESTS } from "./requests.js";

const PATH = fileURLToPath(new URL("recording.jsonl", import.meta.url));

test("a recording of 0.1.0 gives back each request whole, with its time and answer", async () => {
  const readings = [];
  for await (const reading of readInput(PATH)) readings.push(reading);
  expect(readings.map(({ url, request }) => [new URL(url).pathname, request])).toEqual(REQUESTS);
  for (const reading of readings) {
    const reply = { said: [fingerprint("Hello")] };
    expect(reading).toMatchObject({ status: 200, time: expect.any(Number), wait: expect.any(Number), reply });
  }
});

test("a recording of 0.1.0 traces as it did then", async () => {
  expect(await trace({ files: [PATH] })).toMatchObject({
    skipped: [],
    totals: { requests: 6, estimated: 0, tokens: { read: 4200, written: 0, uncached: 1800 } },
    causes: [{ cause: "too-short", requests: [2, 3] }],
  });
});
