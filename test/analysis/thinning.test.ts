import { expect, test } from "vitest";
import { thin } from "../../src/model/usage/thinning.js";

const [busy, quiet] = [{}, {}];
const responses = [{ at: {} }, { at: {} }, { at: {} }];
const contents = responses.flatMap((reading) => [3, 1, 2].map((length) => ({ reading, hops: new Array(length) })));
const figureOf = (holder) => ({ formula: { kind: "field", holder, path: "input" } });
const summaries = [{ figures: [busy, busy, quiet].map(figureOf), writes: [] }];
const heldNow = () =>
  new Map([
    [busy, contents],
    [quiet, contents.slice(0, 2)],
  ]);

test("contents within the budget are all kept", () => {
  const held = heldNow();
  expect(thin(held, summaries, 20).size).toBe(0);
  expect(held).toEqual(heldNow());
});

test("past the budget, the fullest holder keeps the nearest content of each response", () => {
  const held = heldNow();
  expect(thin(held, summaries, 8).size).toBe(3);
  expect(held.get(busy).map((it) => contents.indexOf(it))).toEqual([1, 4, 7]);
  expect(held.get(quiet)).toHaveLength(2);
});
