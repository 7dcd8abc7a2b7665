import type { Sites } from "../src/model/sites.js";
import type { Verdict } from "../src/findings/finding.js";

/** A precondition on sites. Its manual page is the README.md in its folder. */
export interface Rule {
  /** `<family>/<name>`, which is also its folder. */
  readonly id: string;
  /** One line, for listings. */
  readonly summary: string;
  /** What the guard asks about the precondition. It is about the code, never about what a provider does. */
  readonly question?: string;
  check(sites: Sites): Iterable<Verdict>;
}
