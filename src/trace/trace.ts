// The pipeline: read the inputs, judge each request against the earlier ones, and sum up as plain data.
import { realpathSync, statSync } from "node:fs";
import { getSystemErrorMap } from "node:util";
import type { ProviderDocument } from "../capabilities/table.js";
import { judgingDay } from "../day.js";
import { InputError } from "../files/errors.js";
import type { ScanSkip } from "../findings/result.js";
import { VERSION } from "../version.js";
import { Blocks } from "./blocks.js";
import { readCall, type Call } from "./call.js";
import { hasSucceeded, type Exchange } from "./exchange.js";
import { readInput } from "./input/read.js";
import { groupSingleCalls } from "./judge/single-calls.js";
import { judgeTimeline, type Thread } from "./judge/timeline.js";
import { Destinations } from "./policy.js";
import { Prices } from "./prices.js";
import { TRACE_VERSION, type TraceResult, type TraceSource } from "./result.js";
import { TextStore } from "./text-store.js";
import { causesOf, totalsOf } from "./totals.js";
import { formatOf } from "./wire/format.js";

export interface TraceOptions {
  /** `-` is standard input. */
  readonly files: readonly string[];
  /** Judge every request by the facts of this day. Default: the request's own day, or else today. */
  readonly asOf?: string;
  /** Laid over the capability table. */
  readonly overrides?: readonly ProviderDocument[];
  /** Gives the misses their source lines, in place. `promptOf` gives a request's text up to its first message. */
  readonly tie?: (threads: readonly Thread[], promptOf: (request: number) => string) => Promise<TraceSource>;
}

/** A file that is no log at all would otherwise fill the memory with complaints. */
const MAX_SKIPS_PER_FILE = 1000;

export async function trace({ files, asOf, overrides, tie }: TraceOptions): Promise<TraceResult> {
  const today = judgingDay(asOf);
  const paths = distinctFiles(files);
  const texts = new TextStore();
  const blocks = new Blocks(texts);
  const intake = new Intake(blocks, new Destinations(today, asOf, overrides));
  let threads: Thread[];
  let source: TraceSource | undefined;
  try {
    for (const path of paths) await intake.read(path);
    const prices = new Prices(Date.parse(today));
    const timelines = intake.takeTimelines();
    threads = timelines.flatMap((calls) => groupSingleCalls(judgeTimeline(calls, blocks, prices), calls, blocks));
    const calls = timelines.flat();
    const promptOf = (request: number): string => {
      const call = calls[request - 1];
      return (
        call?.blocks
          .slice(0, call.head + 1)
          .map((block) => blocks.textOf(block))
          .join("\n") ?? ""
      );
    };
    if (calls.length > 0) source = await tie?.(threads, promptOf);
  } finally {
    texts.close();
  }
  const requests = threads.flatMap((thread) => thread.requests);
  return {
    version: TRACE_VERSION,
    tool: { name: "cachelint", version: VERSION },
    totals: totalsOf(requests),
    causes: causesOf(requests),
    trajectories: threads.map(({ kind, forkedFrom, requests }, index) => ({
      number: index + 1,
      kind,
      forkedFrom,
      totals: totalsOf(requests),
      requests,
    })),
    coverage: { files: paths.length, failed: intake.failed, other: intake.other },
    skipped: intake.skipped,
    source,
  };
}

class Intake {
  readonly skipped: ScanSkip[] = [];
  failed = 0;
  other = 0;
  private files: Call[][] = [];

  constructor(
    private readonly blocks: Blocks,
    private readonly destinations: Destinations,
  ) {}

  async read(path: string): Promise<void> {
    const calls: Call[] = [];
    this.files.push(calls);
    let skips = 0;
    const skip = (line: number | undefined, reason: string): void => {
      if (++skips <= MAX_SKIPS_PER_FILE) this.skipped.push({ path, ...(line !== undefined && { line }), reason });
    };
    try {
      for await (const reading of readInput(path)) {
        if (reading === "other") this.other++;
        else if ("reason" in reading) skip(reading.line, reading.reason);
        else {
          try {
            this.take(path, reading, calls);
          } catch (error) {
            if (!(error instanceof RangeError)) throw error;
            skip(reading.line, "the request is nested too deeply");
          }
        }
      }
    } catch (error) {
      const { errno, code, message } = error as NodeJS.ErrnoException;
      if (error instanceof RangeError || code?.startsWith("Z_")) skip(undefined, `the rest cannot be read: ${message}`);
      else if (errno === undefined) throw error;
      else throw new InputError(`cannot read ${path}: ${getSystemErrorMap().get(errno)?.[1] ?? message}`);
    }
    if (skips > MAX_SKIPS_PER_FILE)
      this.skipped.push({ path, reason: `${skips - MAX_SKIPS_PER_FILE} more lines cannot be read` });
  }

  /** Requests with times share one cache, whatever their files. A file without times, such as a cassette, has its own. */
  takeTimelines(): Call[][] {
    const isTimed = (calls: readonly Call[]): boolean => calls.every((call) => call.isTimed);
    const timed = this.files.filter(isTimed).flat();
    const timelines = [
      timed.sort((a, b) => (a.time ?? 0) - (b.time ?? 0)),
      ...this.files.filter((calls) => !isTimed(calls)),
    ];
    timelines.flat().forEach((call, index) => (call.number = index + 1));
    this.files = [];
    return timelines;
  }

  private take(path: string, exchange: Exchange, calls: Call[]): void {
    const format = formatOf(exchange);
    if (!format) this.other++;
    else if (!hasSucceeded(exchange)) this.failed++;
    else calls.push(readCall(path, exchange, format, this.destinations.of(exchange, format), this.blocks));
  }
}

/** A file that is named twice would seem to repeat each of its requests. */
function distinctFiles(files: readonly string[]): string[] {
  const byIdentity = new Map<string, string>();
  for (const path of files) {
    const stats = path === "-" ? undefined : statSync(path, { throwIfNoEntry: false });
    if (path !== "-" && !stats) throw new InputError(`cannot read ${path}: no such file`);
    if (stats?.isDirectory()) throw new InputError(`${path} is a folder; name the files in it`);
    const identity = stats?.isFile() ? realpathSync(path) : path;
    if (!byIdentity.has(identity)) byIdentity.set(identity, path);
  }
  return [...byIdentity.values()];
}
