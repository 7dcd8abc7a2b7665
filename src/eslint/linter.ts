// The engine as ESLint uses it: for scripts alone, and with one unsaved file at a time.
import { existsSync, realpathSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { pathWithin } from "../files/disk.js";
import { languageOf } from "../files/kinds.js";
import { locate } from "../files/project.js";
import { findRoot, holds } from "../files/root.js";
import type { JudgedFinding } from "../findings/judgement.js";
import { keepFixes, wrapCheck } from "../fixes/offer.js";
import { loadGrammar } from "../fixes/typescript.js";
import { frontendsOf } from "../frontends/index.js";
import { typeScriptFrontend } from "../frontends/typescript/index.js";
import { parseWithEstree, requireOxc } from "../frontends/typescript/parsers.js";
import type { Parsers, Workspace } from "../live/workspace.js";
import { Workspaces } from "../live/workspaces.js";

const MAX_WORKSPACES = 8;
/** While ESLint goes through files for the first time, looking at the whole disk may take this share of the time. */
const DISK_SHARE = 0.05;

export interface Linted {
  readonly filename: string;
  readonly text: string;
  /** ESLint's working directory. */
  readonly cwd: string;
  readonly config: string | undefined;
}

interface Pace {
  readonly linted: Set<string>;
  nextLook: number;
  /** Unsaved text, or a file that comes a second time, shows that files are changing while this process lives. */
  isInteractive: boolean;
}

export class ScriptLinter {
  private workspaces: Workspaces | undefined;
  private readonly paces = new WeakMap<Workspace, Pace>();

  /** What a scan of the whole project would report in one file, were this text saved there. */
  findingsIn({ filename, text, cwd, config }: Linted): JudgedFinding[] {
    const file = locate(resolve(cwd, filename));
    const root = findRoot([file], cwd);
    const path = pathWithin(root, file);
    if (!path || !existsSync(root)) return [];
    return this.in(root, config === undefined ? undefined : resolve(cwd, config), (workspace) => {
      this.update(workspace, path, text);
      const { project } = workspace;
      if (!project.read(path) || !project.isTarget(path)) return [];
      const findings = workspace.findingsIn(workspace.examine(path).judgement.findings, (it) => it === path);
      // ESLint changes only the file that it lints, and would write U+FFFD in place of each byte that it could not decode.
      return keepFixes(findings, (wrap) => wrap.at.file.path === path && !text.includes("\ufffd"));
    });
  }

  /** The findings in the scripts of the project around a folder, and of each project within that folder. */
  findingsUnder(cwd: string): JudgedFinding[] {
    const saved = <Result>(root: string, ask: (workspace: Workspace) => Result): Result =>
      this.in(root, undefined, (workspace) => {
        workspace.update(new Map(), "all");
        return ask(workspace);
      });
    const real = realpathSync.native(cwd);
    const outer = findRoot([real], cwd);
    const scripts = saved(outer, ({ project }) => project.sources.filter(isScript));
    const folders = [...new Set(scripts.map((path) => dirname(join(outer, path))))];
    const roots = new Set(folders.filter((folder) => holds(real, folder)).map((folder) => findRoot([folder], cwd)));
    return [...roots].flatMap((root) =>
      saved(root, (workspace) => workspace.findingsIn(workspace.examine().judgement.findings, isScript)),
    );
  }

  private update(workspace: Workspace, path: string, text: string): void {
    const pace = this.paces.get(workspace) ?? { linted: new Set(), nextLook: 0, isInteractive: false };
    this.paces.set(workspace, pace);
    const start = performance.now();
    pace.isInteractive ||= pace.linted.has(path);
    pace.linted.add(path);
    const looksAtAll = pace.isInteractive || start >= pace.nextLook;
    workspace.update(new Map([[path, text]]), looksAtAll ? "all" : "held");
    pace.isInteractive ||= workspace.project.hasUnsaved;
    if (looksAtAll) pace.nextLook = start + (performance.now() - start) / DISK_SHARE;
  }

  private in<Result>(root: string, config: string | undefined, ask: (workspace: Workspace) => Result): Result {
    const workspaces = (this.workspaces ??= new Workspaces(scriptParsers()));
    workspaces.trim(MAX_WORKSPACES);
    return workspaces.in(root, { config }, ask);
  }
}

function isScript(path: string): boolean {
  return languageOf(path) === "typescript";
}

/** No value flows from Python into a script, so its parser is not loaded. Its text stays, for what a project mentions. */
function scriptParsers(): Parsers {
  const { parse, lex } = frontendsOf({ typescript: typeScriptFrontend(requireOxc() ?? parseWithEstree) });
  return {
    parse: (file) => (file.language === "python" ? { module: undefined } : parse(file)),
    lex: (file) => (file.language === "python" ? { comments: [], strings: [], hasError: false } : lex(file)),
    isSafe: wrapCheck(loadGrammar()),
  };
}
