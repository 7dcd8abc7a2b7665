// The stack of calls above a frame, innermost first.
import type { Span } from "../files/source.js";
import type { Frame } from "./values.js";

export function framesOf(innermost: Frame | undefined): Frame[] {
  const frames: Frame[] = [];
  for (let frame = innermost; frame; frame = frame.parent) frames.push(frame);
  return frames;
}

/** The calls that lead to a frame, as far as the first frame that no call opened. */
export function callsAbove(innermost: Frame | undefined): Span[] {
  const sites: Span[] = [];
  for (let frame = innermost; frame?.site; frame = frame.parent) sites.push(frame.site);
  return sites;
}

export function rootOf(frame: Frame): Frame {
  return frame.parent ? rootOf(frame.parent) : frame;
}
