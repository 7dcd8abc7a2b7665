// What kind of file or folder this is: its language, and whether it is the project's own code. A name decides alone only
// where no product code would bear it. Anywhere else it takes evidence from the content.
import type { Language, LeftOutKind, SourceFile } from "./source.js";

/** What a file's extension says, in any case. A script that has none counts as `text` here: see `languageOfScript`. */
export function languageOf(path: string): Language {
  if (/\.(?:py|pyw|ipynb)$/i.test(path)) return "python";
  return /\.(?:[cm]?[jt]s|[jt]sx)$/i.test(path) || isComponent(path) ? "typescript" : "text";
}

/** Markup with blocks of script in it. */
export function isComponent(path: string): boolean {
  return /\.(?:vue|svelte|astro)$/i.test(path);
}

/** What the shebang says, such as `#!/usr/bin/python3` or `#!/usr/bin/env -S uv run --script`. */
export function languageOfScript(text: string): Language {
  const shebang = /^#!.{0,255}/.exec(text)?.[0] ?? "";
  if (/[!/\s](?:(?:i?python|pypy)[\d.]*|(?:uv|pipx) run)(?!\S)/.test(shebang)) return "python";
  return /[!/\s](?:node(?:js)?|bun|deno|tsx|ts-node[\w-]*|zx)(?!\S)/.test(shebang) ? "typescript" : "text";
}

type Names = ReadonlySet<string>;

const words = (text: string): Names => new Set(text.split(/\s+/));

/** These hold no code of any kind, so they are not even counted as left out. */
export const BOOKKEEPING_FOLDERS = words(".git .hg .svn .jj __pycache__ .mypy_cache .pytest_cache .ruff_cache");
const INSTALLED_FOLDERS = words(
  `node_modules bower_components jspm_packages site-packages dist-packages __pypackages__ .venv .tox .nox .eggs .pixi
  .direnv .yarn .pnpm-store .terraform .vscode-test`,
);
const BUILT_FOLDERS = words(
  `.ipynb_checkpoints .next .nuxt .svelte-kit .turbo .vercel .output .docusaurus .angular .wrangler .serverless .aws-sam
  .cache .parcel-cache cdk.out storybook-static htmlcov lcov-report`,
);

const TEST_KIND = "(?:unit|integ|integration|e2e|functional|system|smoke|perf|regression|acceptance|environment)";
const TEST_FOLDER = new RegExp(
  `^(?:tests?|e2e|fixtures|${TEST_KIND}[-_]?tests?|tests?[-_]?(?:${TEST_KIND}|data))$`,
  "i",
);
const TEST_SUPPORT_FOLDER =
  /^(?:__(?:tests?|mocks|fixtures|testfixtures|snapshots)__|tests?[-_]?(?:utils?|helpers?|fixtures))$/i;
const TEST_FILE = /\.(?:test|spec|test-d|e2e|e2e-spec)\.[cm]?[jt]sx?$|^conftest\.py$/;
/** Test runners collect these, but `ab_test.py`, `test_connection.py` and the Welsh `text.cy.ts` are product code. */
const LIKELY_TEST_FILE = /^test_.*\.py$|(?:^|_)tests?\.py$|_test\.[jt]s$|\.cy\.[jt]sx?$/;
const PYTHON_TEST_IMPORT = /^[ \t]*(?:import|from) (?:pytest|unittest|django\.test)\b/m;
const PYTHON_TEST_DEFINITION = /^[ \t]*(?:(?:async )?def test|class Test)/m;
const SCRIPT_TEST_CALL = /^[ \t]*(?:describe|it|test|suite|Deno\.test)(?:\.\w+)?\(/m;
const DECLARATIONS = /\.d\.[cm]?ts$/i;
/** The files that make a folder a route in Next.js and SvelteKit. */
const ROUTE_FILE = /^(?:route|page|\+server|\+page(?:\.server)?)\.(?:[jt]sx?|svelte)$/;
const LICENCE = /^(?:licen[cs]e|copying)(?:$|[.-](?!py$|[cm]?[jt]sx?$))/i;
/** What Go, Composer and pip write beside the packages that they vendor. */
const VENDOR_RECORD = /^(?:modules\.txt|autoload\.php|vendor\.txt)$|\.dist-info$/;

const holds = (names: Names, pattern: RegExp): boolean => [...names].some((name) => pattern.test(name));

/** Where a folder stands. */
export interface Surroundings {
  readonly beside: Names;
  /** The folders above it, as far as the nearest one with a `package.json`. */
  readonly above: readonly string[];
  /** The names of all the files at any depth in it. */
  below(): Names;
}

/** What can be told of a folder before it is read. */
export function kindOfFolderName(name: string, around: Surroundings): LeftOutKind | undefined {
  if (INSTALLED_FOLDERS.has(name)) return "installed";
  if (BUILT_FOLDERS.has(name)) return "built";
  if (/^_vendor$|^_?vendored$/.test(name)) return "vendored";
  // `cypress` also names code that supports that tool, so it holds tests only beside its config.
  if (TEST_SUPPORT_FOLDER.test(name) || (name === "cypress" && holds(around.beside, /^cypress\./))) return "test";
  return TEST_FOLDER.test(name) && !isRoute(around) ? "test" : undefined;
}

/** A web framework takes folders for the parts of a URL, so `app/api/test/route.ts` serves `/api/test`. */
function isRoute(around: Surroundings): boolean {
  if (!around.above.some((name) => /^(?:app|pages|routes|api)$/.test(name))) return false;
  const names = around.below();
  return holds(names, ROUTE_FILE) || !(holds(names, TEST_FILE) || holds(names, LIKELY_TEST_FILE));
}

/** `build`, `dist`, `env` and `vendor` also name real packages, so what is in and around them decides. */
export function kindOfFolder(name: string, inside: Names, { beside, above }: Surroundings): LeftOutKind | undefined {
  if (inside.has("pyvenv.cfg") || inside.has("conda-meta")) return "installed";
  const isVendor = (folder: string): boolean => /^(?:vendor|third[-_]?party|3rdparty)$/.test(folder);
  // Somebody else's code comes with its own licence or repository.
  if (isVendor(name) || above.some(isVendor)) {
    if (inside.has(".git") || holds(inside, LICENCE) || holds(inside, VENDOR_RECORD)) return "vendored";
  }
  return isBuildOutput(name, inside, beside) ? "built" : undefined;
}

function isBuildOutput(name: string, inside: Names, beside: Names): boolean {
  if (name !== "dist" && name !== "build" && name !== "out") return false;
  if (inside.has("__init__.py") || inside.has("tsconfig.json") || holds(inside, ROUTE_FILE)) return false;
  if (holds(inside, /(?<!\.d)\.tsx?$/)) return false;
  if (name === "dist") return true;
  if (inside.has("lib") && (beside.has("setup.py") || beside.has("pyproject.toml"))) return true;
  return inside.has("index.html") || holds(inside, /js\.map$/) || holds(inside, DECLARATIONS);
}

export function kindOfSource(name: string, read: () => string): LeftOutKind | undefined {
  if (DECLARATIONS.test(name)) return "built";
  if (name.startsWith(".pnp.")) return "installed";
  if (TEST_FILE.test(name)) return "test";
  if (!LIKELY_TEST_FILE.test(name)) return undefined;
  const text = read();
  const isTest = name.endsWith(".py")
    ? PYTHON_TEST_IMPORT.test(text) ||
      (PYTHON_TEST_DEFINITION.test(text) && /^[ \t]*(?:self\.)?assert|: assert /m.test(text))
    : SCRIPT_TEST_CALL.test(text);
  return isTest ? "test" : undefined;
}

const LEADING_COMMENTS = /^(?:\s+|#.*|\/\/.*|\/\*[^]*?(?:\*\/|$)|"""[^]*?(?:"""|$))*/;
const THIS_FILE = String.raw`(?:note: )?this (?:file|code|module|class) (?:is |was |has been )?`;
const AUTOMATICALLY = String.raw`(?:auto[- ]?|automatically )`;
const DO_NOT_EDIT = String.raw`do not (?:edit|modify)`;
/** Each stands at the start of a line, as generators write it. Prose about generated text does not. */
const GENERATOR_NOTICES = [
  String.raw`@generated\b`,
  // This file was auto-generated by Fern from our API Definition.
  String.raw`${THIS_FILE}(?:${AUTOMATICALLY}generated|generated automatically)\b`,
  // This file is generated by scripts/models.py. Do not edit.
  String.raw`${THIS_FILE}generated\b.*\n?.*${DO_NOT_EDIT}`,
  // Code generated by sqlc. DO NOT EDIT.
  String.raw`(?:code |file )?${AUTOMATICALLY}?generated (?:by|from|with)\b.*${DO_NOT_EDIT}`,
  // AUTO-GENERATED FILE - DO NOT EDIT
  String.raw`${AUTOMATICALLY}?generated(?: file| code)?\W+${DO_NOT_EDIT}`,
  String.raw`${DO_NOT_EDIT}\W+(?:${THIS_FILE})?${AUTOMATICALLY}?generated (?:by|from|file)\b`,
  String.raw`${AUTOMATICALLY}generated (?:by|file)\b|file generated (?:by|from)\b`,
  String.raw`generated by (?:openapi[- ]generator|datamodel-codegen|orval)`,
];
const GENERATOR_NOTICE = new RegExp(String.raw`^[^\w\n@]*(?:${GENERATOR_NOTICES.join("|")})`, "im");

/** Whether a generator or a compiler has left its notice in the file. */
export function isGenerated({ path, text, cells }: SourceFile): boolean {
  if (cells) return false;
  if (GENERATOR_NOTICE.test(LEADING_COMMENTS.exec(text.slice(0, 2048))?.[0] ?? "")) return true;
  return path.endsWith("js") && text.slice(-300).includes("\n//# sourceMappingURL=");
}

/** Only at the top, and not a Python package: elsewhere `archive` is as likely a feature as a graveyard. */
export function isArchived(path: string, isListed: (path: string) => boolean): boolean {
  const folder = /^_?(?:archived?|attic|deprecated)\//.exec(path)?.[0];
  return folder !== undefined && !isListed(`${folder}__init__.py`);
}

/** The runtimes that webpack and esbuild put at the top of their output. */
const BUNDLER_RUNTIME =
  /^\/\*{6}\/ |^\(self\[?"?\.?webpackChunk|^ *var __(?:commonJS|esm|toESM|toCommonJS|export) = \(\w+[,)]/m;

/** A bundler's output, or minified code. A long line of prose, such as a prompt, has too many spaces to count. */
export function isBundle(path: string, text: string): boolean {
  if (text.length < 2000 || !path.endsWith("js")) return false;
  if (BUNDLER_RUNTIME.test(text.slice(0, 4096))) return true;
  let dense = 0;
  for (const line of text.split("\n").filter(({ length }) => length >= 2000)) {
    const sample = line.slice(0, 2000);
    if (sample.split(" ").length < 160 && sample.split(/[;(]/).length > 20) dense += line.length;
  }
  return dense > text.length / 2;
}
