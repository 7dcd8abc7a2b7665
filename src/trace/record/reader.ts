import type { Reading, Reply } from "../exchange.js";
import { fingerprint } from "../hashes.js";
import { isObject, listAt, numberAt, stringAt, valueAt, type JsonObject } from "../json.js";
import { HEADER, RECORDING_VERSION } from "./format.js";

/** Far above any real request. Slices of slices could otherwise make a few lines fill the memory. */
const MAX_LIST = 1_000_000;

export function isHeader(entry: unknown): entry is JsonObject {
  return stringAt(entry, "cachelint") === HEADER.cachelint;
}

class Damage extends Error {}

/** Reads the lines of one recording, in order. */
export class RecordingReader {
  private readonly blocks = new Map<unknown, unknown>();
  private readonly lists = new Map<unknown, Uint32Array>();

  static refusal({ version }: JsonObject): string | undefined {
    if (version === RECORDING_VERSION) return undefined;
    return `a recording of version ${JSON.stringify(version)}, and this cachelint reads version ${RECORDING_VERSION}`;
  }

  static owns(entry: unknown): entry is JsonObject {
    return (
      numberAt(entry, "block") !== undefined ||
      numberAt(entry, "list") !== undefined ||
      isObject(valueAt(entry, "exchange"))
    );
  }

  read(entry: JsonObject, line: number): Reading | undefined {
    try {
      if ("exchange" in entry) return exchangeOf(this.unpack(entry["exchange"]), line);
      if ("block" in entry) this.blocks.set(entry["block"], this.unpack(entry["value"], true));
      else this.lists.set(entry["list"], this.expand(listAt(entry, "of")));
      return undefined;
    } catch (error) {
      if (error instanceof Damage) return { line, reason: error.message };
      if (error instanceof RangeError) return { line, reason: "nested too deeply" };
      throw error;
    }
  }

  private expand(runs: readonly unknown[]): Uint32Array {
    const blocks: number[] = [];
    for (const run of runs) {
      const [list, start, count] = Array.isArray(run) ? run.map(Number) : [];
      if (start === undefined || count === undefined) blocks.push(Number(run));
      else for (const block of this.list(list).subarray(start, start + count)) blocks.push(block);
      if (blocks.length > MAX_LIST) throw new Damage("the list is too long");
    }
    return Uint32Array.from(blocks);
  }

  private list(id: unknown): Uint32Array {
    const list = this.lists.get(id);
    if (!list) throw new Damage(`it needs list ${JSON.stringify(id)}, whose line is broken or missing`);
    return list;
  }

  /** A lost block reads the same wherever it is used, so the requests that hold it can still be compared. */
  private block(id: unknown): unknown {
    return this.blocks.has(id) ? this.blocks.get(id) : `[lost block ${JSON.stringify(id)}]`;
  }

  private unpack(value: unknown, isBlock = false): unknown {
    if (Array.isArray(value)) return value.map((item) => this.unpack(item, isBlock));
    if (!isObject(value)) return value;
    if ("$block" in value) return this.block(value["$block"]);
    if ("$list" in value && !isBlock) return Array.from(this.list(value["$list"]), (id) => this.block(id));
    if ("$text" in value) {
      const pieces = this.lists.get(value["$text"]);
      if (!pieces) return `[lost text ${JSON.stringify(value["$text"])}]`;
      return Array.from(pieces, (id) => this.block(id)).join("");
    }
    return Object.fromEntries(
      Object.entries(value).map(([key, field]) => [key.replace(/^\$/, ""), this.unpack(field, isBlock)]),
    );
  }
}

function exchangeOf(stored: unknown, line: number): Reading {
  const request = valueAt(stored, "request");
  if (!isObject(request)) return { line, reason: "an exchange with no request" };
  const time = numberAt(stored, "time");
  return {
    line,
    request,
    time: time !== undefined && !Number.isNaN(new Date(time).getTime()) ? time : undefined,
    url: stringAt(stored, "url"),
    wait: numberAt(stored, "wait"),
    status: numberAt(stored, "status"),
    server: stringAt(stored, "server"),
    reply: replyOf(valueAt(stored, "reply")),
  };
}

function replyOf(stored: unknown): Reply | undefined {
  const counters = valueAt(stored, "counters");
  if (!isObject(counters)) return undefined;
  return {
    id: stringAt(stored, "id"),
    model: stringAt(stored, "model"),
    counters,
    said: listAt(stored, "said").map((mark) => (typeof mark === "string" ? fingerprint(mark) : Number(mark))),
    ...(valueAt(stored, "ranTools") === true && { ranTools: true }),
    ...(valueAt(stored, "failed") === true && { failed: true }),
  };
}
