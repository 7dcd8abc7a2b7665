import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { devNull } from "node:os";
import { InputError } from "../files/errors.js";
import { variable } from "./runner.js";

/** The first reaches the parents of the merge commit that a pull request checks out; the others, a branch's fork point. */
const DEEPENINGS = [1, 100, 2000];
const FETCH_TIMEOUT_MS = 300_000;

interface Event {
  readonly pull_request?: { readonly base?: { readonly sha?: unknown } };
  readonly merge_group?: { readonly base_sha?: unknown };
}

/**
 * The commit that a pull request or a merge group is compared with; undefined for any other event. A checkout has one
 * commit unless asked for more, so the history down to there is fetched.
 */
export function baseCommit(repository: string): string | undefined {
  const event = JSON.parse(readFileSync(variable("GITHUB_EVENT_PATH"), "utf8")) as Event;
  const base = event.pull_request?.base?.sha ?? event.merge_group?.base_sha;
  if (typeof base !== "string" || !/^[0-9a-f]{40,64}$/.test(base)) return undefined;

  const git = (...args: string[]): string | undefined => {
    const env = { ...process.env, GIT_TERMINAL_PROMPT: "0" };
    const { status, stdout } = spawnSync("git", ["-c", "core.fsmonitor=", "-c", `core.hooksPath=${devNull}`, ...args], {
      cwd: repository,
      env,
      encoding: "utf8",
      timeout: FETCH_TIMEOUT_MS,
    });
    return status === 0 ? stdout.trim() : undefined;
  };
  const head = git("rev-parse", "HEAD");
  if (!head) throw new InputError("changed-only needs git, and a checkout that git has made");
  // The event's base can lag behind the branch, whose newer commits the merge commit holds too.
  const isMerge = process.env.GITHUB_REF?.endsWith("/merge") && head === process.env.GITHUB_SHA;
  const find = (): string | undefined => git("merge-base", isMerge ? "HEAD^1" : base, "HEAD");

  let found = find();
  for (const depth of DEEPENINGS) {
    if (found) break;
    const limit = git("rev-parse", "--is-shallow-repository") === "true" ? [`--deepen=${depth}`] : [];
    const wanted = isMerge ? [head] : [head, base];
    if (git("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", ...limit, "origin", ...wanted) === undefined)
      break;
    found = find();
  }
  if (found) {
    // A checkout with `filter` or `sparse-checkout` lacks the base's files until something compares them.
    if (git("config", "remote.origin.promisor") === "true")
      git("diff", "--shortstat", "--no-ext-diff", "--no-textconv", "--no-renames", found, "HEAD");
    return found;
  }
  throw new InputError(
    `changed-only needs the history down to ${base.slice(0, 12)}, which could not be fetched; give actions/checkout "fetch-depth: 0"`,
  );
}
