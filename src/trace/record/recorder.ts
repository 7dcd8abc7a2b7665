import { statSync } from "node:fs";
import { openOutput, type OutputKind, type OutputStream } from "../../files/write.js";
import { hasSucceeded, type Exchange } from "../exchange.js";
import { decompress, eventsOf } from "../input/body.js";
import { isObject, parseJson } from "../json.js";
import { formatOf, modelOf } from "../wire/format.js";
import { readReply } from "../wire/reply.js";
import { HEADER } from "./format.js";
import type { Traffic } from "./spool.js";
import { storedForm } from "./stored.js";
import { RecordingWriter } from "./writer.js";

const RECORDING: OutputKind = {
  name: "a recording",
  isEarlier: (sample) => sample.startsWith(JSON.stringify(HEADER).replace(/,.*/, "")),
  mode: 0o600,
};

/**
 * Writes each exchange as it comes, in one piece, so that a kill loses little. An earlier recording gives way only to a
 * request that a model has answered: a run that fails before that has nothing to put in its place.
 */
export class Recorder {
  recorded = 0;
  missed = 0;
  /** Why the first of the missed requests was not recorded. */
  failure: string | undefined;
  /** The exchanges that wait for the first answered one. All of them failed. */
  readonly held: string[] = [];
  private readonly writer = new RecordingWriter();
  private isWritable = true;

  private constructor(
    private readonly output: OutputStream,
    /** An earlier recording is at the path still. */
    public keepsEarlier: boolean,
  ) {}

  /** Refuses a path that holds anything but a recording, or that another recorder has. */
  static async open(path: string): Promise<Recorder> {
    const output = await openOutput({ path, kind: RECORDING });
    return new Recorder(output, (statSync(path, { throwIfNoEntry: false })?.size ?? 0) > 0);
  }

  /** Never throws. */
  add(traffic: Traffic): void {
    try {
      const exchange = modelCallIn(traffic);
      if (!exchange) return;
      this.held.push(this.writer.encode(storedForm(exchange)));
      if (hasSucceeded(exchange) || !this.keepsEarlier) this.flush();
    } catch (error) {
      this.missed++;
      this.failure ??= (error as Error).message;
    }
  }

  /** A run that made no call leaves an empty recording, where there was none. */
  finish(): void {
    if (!this.keepsEarlier && this.recorded === 0) this.flush();
  }

  close(): Promise<void> {
    return this.output.close();
  }

  /** After one failure nothing more is written, since later lines would refer to blocks that are not there. */
  private flush(): void {
    const texts = this.held.splice(0);
    try {
      if (this.isWritable) {
        this.output.write((this.recorded === 0 ? `${JSON.stringify(HEADER)}\n` : "") + texts.join(""));
        this.keepsEarlier = false;
      }
    } catch (error) {
      this.isWritable = false;
      this.failure ??= (error as Error).message;
    }
    this[this.isWritable ? "recorded" : "missed"] += texts.length;
  }
}

/** Undefined for other traffic: a chat service has a `/messages` too, but names no model. */
function modelCallIn(traffic: Traffic): Omit<Exchange, "line"> | undefined {
  const { url, time, wait, status, server } = traffic;
  const request = parseJson(decompress(traffic.request, traffic.requestEncoding).toString());
  if (!isObject(request) || !formatOf({ url, request })) return undefined;
  // An error's body is left out: some quote the key that they refuse.
  const events = hasSucceeded({ status }) ? eventsOf(decompress(traffic.response, traffic.responseEncoding)) : [];
  const exchange = { url, time, wait, status, server, request, reply: readReply(events) };
  const hasCounts = Object.keys(exchange.reply?.counters ?? {}).length > 0;
  return hasCounts || modelOf(exchange) !== undefined || url.endsWith("/chat/completions") ? exchange : undefined;
}
