// The copy of one request and its response, on its way to the spool.
import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DONE, STARTED, type Head, type Settings } from "../protocol.js";
import { quietly } from "./tap.js";

/** An object, or names and values by turns. */
export type RawHeaders = Readonly<Record<string, unknown>> | readonly unknown[];

// A program's tests may replace these with fakes.
const [now, ticks, write, rename] = [Date.now, process.hrtime.bigint, writeFileSync, renameSync];

export class Exchanges {
  private readonly paths: RegExp;
  private readonly secretNames: RegExp;
  private readonly open = new Set<Exchange>();

  constructor(private readonly settings: Settings) {
    this.paths = new RegExp(settings.paths, "i");
    this.secretNames = new RegExp(settings.secretNames, "i");
    // A program may exit as soon as it has read the last event of a stream.
    process.on("exit", () => this.open.forEach((exchange) => exchange.end()));
  }

  /** Undefined for a request that is no model call. `target` is a path, or a whole URL where a proxy is asked. */
  begin(method: unknown, origin: string, target: string, rawHeaders: RawHeaders): Exchange | undefined {
    if (method !== "POST") return undefined;
    const url = new URL(target.startsWith("/") ? origin + target : target);
    if (!this.paths.test(url.pathname)) return undefined;
    const headers = pairsOf(rawHeaders);
    const secrets = [...headers, ...url.searchParams]
      .filter(([name]) => this.secretNames.test(name))
      .map(([, value]) => value.replace(/^(?:Bearer|Basic) +/i, ""))
      .filter((value) => value.length >= this.settings.minSecret);
    const head = { url: url.origin + url.pathname, requestEncoding: valueOf(headers, "content-encoding") };
    return new Exchange(head, secrets, this.settings, this.open);
  }
}

export class Exchange {
  private head: Omit<Head, "requestSize">;
  private readonly file: string;
  private readonly request: Buffer[] = [];
  private readonly response: Buffer[] = [];
  private room: number;

  constructor(
    head: Pick<Head, "url" | "requestEncoding">,
    private readonly secrets: readonly string[],
    { spool, maxSize }: Settings,
    private readonly open: Set<Exchange>,
  ) {
    this.head = { ...head, time: now(), status: 0 };
    this.room = maxSize;
    this.file = join(spool, `${this.head.time}-${ticks()}-${process.pid}`);
    write(this.file + STARTED, "", { mode: 0o600 });
    open.add(this);
  }

  sent(chunk: unknown, encoding?: unknown): void {
    this.keep(this.request, chunk, encoding);
  }

  answered(status: number, rawHeaders: RawHeaders): void {
    const headers = pairsOf(rawHeaders);
    this.head = {
      ...this.head,
      status,
      wait: now() - this.head.time,
      server: valueOf(headers, "server"),
      responseEncoding: valueOf(headers, "content-encoding"),
    };
  }

  received(chunk: unknown): void {
    this.keep(this.response, chunk);
  }

  /** Only the first call counts. */
  readonly end = quietly((): void => {
    if (!this.open.delete(this)) return;
    const sent = Buffer.concat(this.request.splice(0)).toString("latin1");
    const blanked = this.secrets.reduce((text, secret) => text.split(secret).join("[redacted]"), sent);
    const head = `${JSON.stringify({ ...this.head, requestSize: blanked.length } satisfies Head)}\n`;
    const parts = [Buffer.from(head), Buffer.from(blanked, "latin1"), ...this.response.splice(0)];
    write(this.file + STARTED, Buffer.concat(parts), { flag: "r+" });
    rename(this.file + STARTED, this.file + DONE);
  });

  /** It makes a copy, since clients reuse their buffers. */
  private keep(chunks: Buffer[], chunk: unknown, encoding?: unknown): void {
    if (!this.open.has(this) || (typeof chunk !== "string" && !ArrayBuffer.isView(chunk))) return;
    const bytes =
      typeof chunk === "string"
        ? Buffer.from(chunk, typeof encoding === "string" ? (encoding as BufferEncoding) : "utf8")
        : Buffer.from(new Uint8Array(chunk.buffer, chunk.byteOffset, chunk.byteLength));
    chunks.push(bytes);
    this.room -= bytes.length;
    if (this.room < 0) this.open.delete(this);
  }
}

type Pair = readonly [name: string, value: string];

function pairsOf(headers: RawHeaders): Pair[] {
  const flat: readonly unknown[] = Array.isArray(headers) ? headers : Object.entries(headers).flat();
  return flat.flatMap((name, index): Pair[] =>
    index % 2 === 0 ? [[String(name).toLowerCase(), String(flat[index + 1])]] : [],
  );
}

function valueOf(headers: readonly Pair[], wanted: string): string | undefined {
  return headers.find(([name]) => name === wanted)?.[1];
}
