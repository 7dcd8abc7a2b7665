import { execFileSync } from "node:child_process";
import { temporaryProject } from "../temporary-project.js";

const SETTINGS = ["user.name=t", "user.email=t@example.com", "commit.gpgsign=false", "core.autocrlf=false"];

export const git = (cwd, ...args) =>
  execFileSync("git", [...SETTINGS.flatMap((it) => ["-c", it]), ...args], { cwd, stdio: "pipe", encoding: "utf8" });

export function commit(root) {
  git(root, "add", "-A");
  git(root, "commit", "-m", "work");
}

/** The files are committed on `main`, and the branch `work` is checked out. */
export function repository(files) {
  const root = temporaryProject(files);
  git(root, "init", "-b", "main");
  commit(root);
  git(root, "switch", "-c", "work");
  return root;
}
