// From the bytes of an HTTP body to its JSON values: one for a blocking response, many for a stream.
import zlib from "node:zlib";
import { parseJson, stringAt } from "../json.js";

/** A small compressed body must not fill the memory. */
const LIMIT = { maxOutputLength: 256 * 2 ** 20 };
/** A recording that was cut short still gives what it has. */
const LENIENT = { ...LIMIT, finishFlush: zlib.constants.Z_SYNC_FLUSH };

/** Tools differ on whether they store a body before or after decompression, so the header is only a hint. */
export function decompress(bytes: Buffer, encoding?: string): Buffer {
  try {
    if (bytes[0] === 0x1f && bytes[1] === 0x8b) return zlib.gunzipSync(bytes, LENIENT);
    // Node has it from 22.15 on. An older one does not ask for zstd, and the Python hook decompresses it itself.
    if (encoding === "zstd" && "zstdDecompressSync" in zlib)
      return (zlib.zstdDecompressSync as typeof zlib.gunzipSync)(bytes, LIMIT);
    if (encoding === "br") return zlib.brotliDecompressSync(bytes, LIMIT);
    if (encoding === "deflate") return zlib.inflateSync(bytes, LENIENT);
  } catch {
    // It was stored decompressed.
  }
  return bytes;
}

/** `body` is bytes, text, or JSON that is parsed already. */
export function eventsOf(body: unknown): readonly unknown[] {
  if (Buffer.isBuffer(body)) return awsEvents(body) ?? eventsOf(body.toString());
  const value = typeof body === "string" ? (parseJson(body) ?? serverSentEvents(body)) : body;
  return Array.isArray(value) ? value : value == null ? [] : [value];
}

function serverSentEvents(text: string): unknown[] {
  return text.split(/\r\n\r\n|\n\n|\r\r/).flatMap((event) => {
    const data = event
      .split(/\r\n|\n|\r/)
      .filter((line) => line.startsWith("data:"))
      .map((line) => line.slice("data:".length));
    const whole = parseJson(data.join("\n"));
    // Loggers often drop the blank lines between events.
    return whole === undefined ? data.map(parseJson).filter((value) => value !== undefined) : [whole];
  });
}

const PRELUDE = 12;
const CHECKSUM = 4;

/** AWS's event stream: each frame is its length, its headers' length, a checksum, headers, payload and a checksum. */
function awsEvents(bytes: Buffer): unknown[] | undefined {
  if (bytes[0] !== 0) return undefined;
  const events: unknown[] = [];
  for (let at = 0; at + PRELUDE <= bytes.length;) {
    const length = bytes.readUInt32BE(at);
    if (length < PRELUDE + CHECKSUM || at + length > bytes.length) break;
    const payload = parseJson(
      bytes.toString("utf8", at + PRELUDE + bytes.readUInt32BE(at + 4), at + length - CHECKSUM),
    );
    // InvokeModel wraps the model's own event.
    const inner = stringAt(payload, "bytes");
    events.push(inner === undefined ? payload : parseJson(Buffer.from(inner, "base64").toString()));
    at += length;
  }
  return events;
}
