// What `record` and its hooks agree on. python/_cachelint_record/exchange.py follows the same lines.
//
// A hook copies each request that may be a model call into a file of its own in the spool, a private folder. The file is
// named `*.part` from the start of the request, and `*.done` once it holds a line of JSON (`Head`), the request's body
// and the response's body. No query, password or header but the three of `Head` leaves the recorded process.

/** The environment variable that holds `Settings` as JSON. */
export const SETTINGS_VARIABLE = "CACHELINT_RECORD";
export const STARTED = ".part";
export const DONE = ".done";

/** The patterns ignore case, and mean the same in JavaScript and Python. */
export interface Settings {
  readonly spool: string;
  /** Matches the paths at which a POST is copied. */
  readonly paths: string;
  /** Matches the names of the headers and query parameters whose values are blanked where the body repeats them. */
  readonly secretNames: string;
  /** The length from which such a value is taken for a secret. */
  readonly minSecret: number;
  /** In bytes, for both bodies together. A larger exchange stays `*.part`. */
  readonly maxSize: number;
}

export interface Head {
  readonly url: string;
  /** In milliseconds since 1970. */
  readonly time: number;
  /** Milliseconds until the response began. */
  readonly wait?: number;
  /** 0 where no response came. */
  readonly status: number;
  readonly server?: string;
  readonly requestEncoding?: string;
  readonly responseEncoding?: string;
  readonly requestSize: number;
}
