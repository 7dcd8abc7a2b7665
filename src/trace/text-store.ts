import { closeSync, readSync } from "node:fs";
import { tmpdir } from "node:os";
import { InputError } from "../files/errors.js";
import { openScratchFile, type ScratchFile } from "../files/write.js";

const BUFFER_BYTES = 16 * 2 ** 20;

export interface StoredText {
  readonly offset: number;
  readonly bytes: number;
}

/**
 * The text of every distinct block, which is needed again only to show a difference. What outgrows the buffer goes to a
 * private file that is unlinked at once, so that not even a kill leaves prompts behind.
 */
export class TextStore {
  private readonly buffer: Buffer;
  private used = 0;
  private spilled = 0;
  private file: ScratchFile | undefined;

  constructor(bufferBytes = BUFFER_BYTES) {
    this.buffer = Buffer.allocUnsafe(bufferBytes);
  }

  add(text: string): StoredText {
    const bytes = Buffer.byteLength(text);
    const offset = this.spilled + this.used;
    if (this.used + bytes > this.buffer.length) {
      this.spill(this.buffer.subarray(0, this.used));
      this.used = 0;
    }
    if (bytes > this.buffer.length) this.spill(Buffer.from(text));
    else this.used += this.buffer.write(text, this.used);
    return { offset, bytes };
  }

  get({ offset, bytes }: StoredText): string {
    if (this.file === undefined || offset >= this.spilled) {
      return this.buffer.toString("utf8", offset - this.spilled, offset - this.spilled + bytes);
    }
    const read = Buffer.allocUnsafe(bytes);
    readSync(this.file.descriptor, read, 0, bytes, offset);
    return read.toString();
  }

  close(): void {
    if (this.file !== undefined) closeSync(this.file.descriptor);
    this.file = undefined;
  }

  private spill(bytes: Buffer): void {
    try {
      (this.file ??= openScratchFile()).append(bytes);
    } catch (error) {
      throw new InputError(`a large input needs room in ${tmpdir()}: ${(error as Error).message}`);
    }
    this.spilled += bytes.length;
  }
}
