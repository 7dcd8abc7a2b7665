import { join } from "node:path";
import type { Rule } from "../../rules/rule.js";
import { Analysis } from "../model/analyze.js";
import type { Sites } from "../model/sites.js";
import { Libraries } from "../capabilities/libraries.js";
import { loadTable } from "../capabilities/table.js";
import { judgingDay } from "../day.js";
import { languageOf } from "../files/kinds.js";
import type { Verdict } from "../findings/finding.js";
import type { JudgedFinding } from "../findings/judgement.js";
import { keepFixes, wrapCheck } from "../fixes/offer.js";
import { loadGrammar } from "../fixes/typescript.js";
import { frontendsOf, type Lex, type Lexemes } from "../frontends/index.js";
import { typeScriptFrontend } from "../frontends/typescript/index.js";
import { parseWithEstree, requireOxc } from "../frontends/typescript/parsers.js";
import { Program } from "../program/program.js";
import { judge, open, type Setup } from "../scan.js";
import { LiveProject, stampOf } from "./live-project.js";

/** While ESLint goes through files for the first time, looking at the disk may take this share of the time. */
const DISK_SHARE = 0.05;
/** The plugin reports nothing in Python, and does not load its parser. */
const UNREAD: Lexemes = { comments: [], strings: [], hasError: false };

/** One project, analysed once and from then on only where it changes. */
export class Workspace {
  private readonly parse = typeScriptFrontend(requireOxc() ?? parseWithEstree);
  private readonly isSafe = wrapCheck(loadGrammar());
  private readonly lex = frontendsOf({ typescript: this.parse }).lex;
  private readonly setup: Setup;
  private readonly configStamp: string;
  private readonly project: LiveProject;
  private readonly program: Program;
  private readonly analysis: Analysis;
  private readonly rules: readonly Rule[];
  private readonly linted = new Set<string>();
  private nextLook = 0;
  /** Unsaved text, or a file that comes a second time, shows that files are changing while this process lives. */
  private isInteractive = false;

  /** Throws an `InputError` for a mistake in the configuration. */
  constructor(
    private readonly root: string,
    private readonly configFile: string | undefined,
  ) {
    this.configStamp = this.stampConfig();
    const options = { cwd: root, config: configFile, forceExclude: true };
    const setup = (this.setup = open(options));
    const unused = [setup.project];
    this.project = new LiveProject(() => unused.pop() ?? open(options).project);
    // No value flows from Python into a script. Its text stays, for the questions about what a project mentions.
    this.program = new Program(this.project, {
      parse: (file) => (file.language === "python" ? { module: undefined } : this.parse(file)),
    });
    const table = loadTable({ asOf: setup.asOf, overrides: setup.config.capabilities });
    this.analysis = new Analysis(this.program, table, { libraries: new Libraries(setup.config.libraries) });
    this.rules = setup.rules.map(checkingOnce);
  }

  /** False once the configuration or the day has changed, on which everything rests. */
  get isCurrent(): boolean {
    return this.stampConfig() === this.configStamp && judgingDay(undefined) === this.setup.asOf;
  }

  /** What a scan of the whole project would report in one file, were this text saved there. */
  findingsIn(path: string, text: string): JudgedFinding[] {
    const { project } = this;
    const { sources, assets } = project;
    const hasSynced = this.look(path);
    const isWanted = project.admits(path) && project.isTarget(path);
    const isEdited = isWanted && project.edit(path, text);
    this.isInteractive ||= isEdited;
    if (hasSynced || isEdited || project.sources !== sources || project.assets !== assets) this.program.refresh();
    if (!isWanted) return [];
    // ESLint changes only the file that it lints, and would write U+FFFD in place of each byte that it could not decode.
    return keepFixes(
      this.judged(path).filter(({ primary }) => primary.at.file.path === path),
      (wrap) => wrap.at.file.path === path && !text.includes("\ufffd") && this.isSafe(wrap),
    );
  }

  /** What a scan would report in all scripts. */
  allFindings(): JudgedFinding[] {
    const scripts = new Set(this.scripts());
    return this.judged().filter(({ primary }) => scripts.has(primary.at.file.path));
  }

  /** As they are on disk now. */
  scripts(): string[] {
    if (this.project.sync()) this.program.refresh();
    return this.project.sources.filter((path) => languageOf(path) === "typescript");
  }

  private judged(only?: string): readonly JudgedFinding[] {
    const { project, rules, setup } = this;
    const lex: Lex = (file) => (file.language === "python" ? UNREAD : this.lex(file));
    // A linted file's nearest configuration is the root's, so no other one's libraries matter.
    const views = [{ sites: this.analysis.sites(), covers: () => true }];
    return judge({ project, program: this.program, configs: setup.configs, rules, views, lex, only }).findings;
  }

  private look(path: string): boolean {
    const start = performance.now();
    this.isInteractive ||= this.linted.has(path);
    this.linted.add(path);
    if (!this.isInteractive && start < this.nextLook) return false;
    const hasChanged = this.project.sync();
    this.nextLook = start + (performance.now() - start) / DISK_SHARE;
    return hasChanged;
  }

  private stampConfig(): string {
    const own = ["cachelint.json", "pyproject.toml"].map((name) => join(this.root, name));
    return (this.configFile === undefined ? own : [this.configFile]).map(stampOf).join();
  }
}

/** Most files that ESLint visits leave the sites as they were. */
function checkingOnce(rule: Rule): Rule {
  const verdicts = new WeakMap<Sites, readonly Verdict[]>();
  return {
    ...rule,
    check(sites) {
      if (!verdicts.has(sites)) verdicts.set(sites, [...rule.check(sites)]);
      return verdicts.get(sites) ?? [];
    },
  };
}
