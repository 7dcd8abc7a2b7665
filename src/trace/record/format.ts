// A recording is JSON Lines: a header, then blocks, lists and exchanges, each after whatever it refers to.
//
//   {"cachelint":"recording","version":1}
//   {"block":0,"value":"a long string, or one element of a list"}
//   {"list":1,"of":[[0,0,40],41,42]}     40 elements of list 0 from its start, then the blocks 41 and 42
//   {"exchange":{"url":…,"request":{"messages":{"$list":1}},…}}
//
// Within a value, {"$block":n} is that block, {"$list":n} an array of blocks, and {"$text":n} a list of strings joined.
// A key of the traffic's own that starts with `$` gets another `$`.
// A field that `trace` does not read is a string such as "[hash kcfamgop, size 40]": stored.ts says which.
// `reply.said` holds fingerprints of what the model said, or in a recording of version 0.1 the texts themselves.

export const RECORDING_VERSION = 1;
export const HEADER = { cachelint: "recording", version: RECORDING_VERSION } as const;

/** A block, or a slice of an earlier list. */
export type Run = number | readonly [list: number, start: number, count: number];
