// Edits that keep a program's meaning. Each takes a project's files, one source's path and a number to choose by.
import { posix } from "node:path";
import { format } from "prettier";
import { languageOf } from "../../src/files/kinds.js";
import { loadFrontends } from "../../src/frontends/index.js";
import { walk } from "../../src/ir/walk.js";
import { outlineOf } from "../../src/program/outline.js";
import { sourcesOf } from "./corpus.js";

const frontends = await loadFrontends(new Set(["python", "typescript"]));
const parse = (files, path) => frontends.parse({ path, language: languageOf(path), text: files[path] }).module;
const isPython = (path) => languageOf(path) === "python";

function edited(text, edits) {
  const ordered = [...new Map(edits.map((edit) => [edit.start, edit])).values()].sort((a, b) => b.start - a.start);
  return ordered.reduce((result, edit) => result.slice(0, edit.start) + edit.text + result.slice(edit.end), text);
}

function nodesIn(nodes) {
  const found = [];
  walk(nodes, (node) => void found.push(node));
  return found;
}

/** Renames each local that is bound by a plain name, in every function. */
export function renameLocals(files, path, choice) {
  const text = files[path];
  const edits = outlineOf(parse(files, path)).routines.flatMap(({ fn }) => {
    const nodes = nodesIn(fn.body);
    const names = nodes.filter(({ kind, id, start, end }) => kind === "name" && text.slice(start, end) === id);
    const binders = nodes.filter(({ kind }) => kind === "each" || kind === (isPython(path) ? "assign" : "declare"));
    const targets = binders.map(({ target }) => target).filter(({ kind }) => kind === "name");
    const locals = [...new Set(targets.map(({ id }) => id))];
    const known = new Set([...names, ...targets].map(({ start }) => start));
    const keys = new Set(
      nodes.flatMap(({ entries = [], keywords = [] }) => [...entries, ...keywords].map(({ key }) => key?.start)),
    );
    const code = text.slice(fn.start, fn.end);

    return locals.flatMap((id, index) => {
      const uses = [...code.matchAll(new RegExp(`(?<![\\w$"']|[^.]\\.)${id}\\b`, "g"))].map(
        (it) => fn.start + it.index,
      );
      // A parameter, a `global` or a destructuring pattern of the same name would have to change too.
      if (!uses.every((start) => known.has(start) || keys.has(start))) return [];
      const fresh = `v${choice % 100}_${index}`;
      return uses
        .filter((start) => known.has(start))
        .map((start) => ({ start, end: start + id.length, text: keys.has(start) ? `${id}: ${fresh}` : fresh }));
    });
  });
  return { ...files, [path]: edited(text, edits) };
}

const PYTHON_TOKEN = /"""[^]*?"""|'''[^]*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|#.*|[()[\]{},]|\n */g;

export async function reformat(files, path, choice) {
  const text = files[path];
  const flag = (bit) => (choice & (1 << bit)) > 0;
  if (!isPython(path)) {
    const style = { printWidth: flag(0) ? 20 : 200, singleQuote: flag(1), semi: flag(2), useTabs: flag(3) };
    return { ...files, [path]: await format(text, { filepath: path, objectWrap: "collapse", ...style }) };
  }
  let depth = 0;
  const respaced = text.replace(PYTHON_TOKEN, (token) => {
    if (token[0] === "\n") return flag(0) ? token.replaceAll("    ", flag(1) ? "\t" : "  ") : `\n${token}`;
    if (/^"[^"']*"$/.test(token)) return flag(2) ? `'${token.slice(1, -1)}'` : token;
    if ("([{".includes(token)) depth++;
    else if (")]}".includes(token)) depth--;
    return depth > 0 && "([{,".includes(token) ? `${token}\n${" ".repeat(40)}` : token;
  });
  return { ...files, [path]: respaced };
}

/** Moves one top-level function to a new module beside its own. The two then import from each other. */
export function moveFunction(files, path, choice) {
  const text = files[path];
  const { body } = parse(files, path);
  const functions = body.filter(({ kind, value }) => kind === "declare" && value?.kind === "function");
  const moved = functions[choice % functions.length];
  if (!moved || !path.match(/\.(py|ts)$/) || /\b(global|export default)\b|^(export )?let /m.test(text)) return files;
  const { dir, name: home, ext } = posix.parse(path);
  const start = text.lastIndexOf("\n", moved.start) + 1;
  const end = `${text}\n`.indexOf("\n", moved.end - 1);
  const code = text.slice(start, end);
  if (home === "__init__" || moved.value.fn.decorators.length > 0) return files;

  const { id } = moved.target;
  const imports = body.filter(({ kind }) => kind === "import").map((it) => text.slice(it.start, it.end));
  const types = [...text.matchAll(/^(?:export )?(?:interface|type) (\w+)/gm)].map(([, name]) => name);
  const declared = [];
  walk(body, ({ kind, target }) => {
    if (target?.id) declared.push(target.id);
    return kind !== "function" && kind !== "class";
  });
  const needed = [...new Set([...declared, ...types])].filter(
    (name) => name !== id && new RegExp(`\\b${name}\\b`).test(code),
  );
  let left, module;
  if (isPython(path)) {
    const dot = posix.join(dir, "__init__.py") in files ? "." : "";
    left = `from ${dot}moved import ${id}`;
    module = [...imports, ...needed.map((name) => `from ${dot}${home} import ${name}`), code];
  } else {
    const hidden = needed.filter((name) => !new RegExp(`^export (?:async )?\\w+ ${name}\\b`, "m").test(text));
    left = `import { ${id} } from "./moved.js";\nexport { ${[id, ...hidden].join(", ")} };`;
    module = [
      ...imports,
      `import { ${needed.join(", ")} } from "./${home}.js";`,
      code.replace(/^(?:export )?/, "export "),
    ];
  }
  return {
    ...files,
    [path]: edited(text, [{ start, end, text: left }]),
    [posix.join(dir, `moved${ext}`)]: `${module.join("\n")}\n`,
  };
}

const everywhere = (files, change) =>
  Object.fromEntries(
    Object.entries(files).map(([path, text]) => [path, sourcesOf(files).includes(path) ? change(text) : text]),
  );
const definitionsIn = (files, path, kinds) =>
  parse(files, path).body.filter(
    ({ kind, value, target }) => kind === "declare" && kinds.includes(value?.kind) && target.id,
  );
const pick = (options, choice) => options[choice % options.length];

/** Gives a module another name, in the imports of it too. */
export function renameFile(files, path, choice) {
  const { dir, name, ext } = posix.parse(path);
  const namesakes = Object.keys(files).filter((other) => other.split(/[/.]/).includes(name));
  // These names mean something to the language or to a web framework.
  if (/^(__init__|index|route|page)$/.test(name) || namesakes.length > 1) return files;
  const fresh = pick(["completion", "utils", "ollama_client", "batch"], choice);
  if (Object.keys(files).some((other) => other.split(/[/.]/).includes(fresh))) return files;
  const imported = isPython(path)
    ? new RegExp(`(?<=^\\s*from (?:\\.+|\\.*[\\w.]+\\.)?)${name}(?= import)`, "gm")
    : new RegExp(
        `(?<=["']\\.{1,2}/(?:[\\w./-]*/)?|["']@/(?:[\\w./-]*/)?)${name.replace(/\W/g, "\\$&")}(?=(?:\\.[jt]sx?)?["'])`,
        "g",
      );
  const isImportedWhole = new RegExp(`^\\s*(?:from \\S+ )?import [^\\n]*\\b${name}\\b`, "m");
  if (isPython(path) && Object.values(files).some((text) => isImportedWhole.test(text))) return files;
  const { [path]: text, ...others } = everywhere(files, (each) => each.replace(imported, fresh));
  return { ...others, [posix.join(dir, fresh + ext)]: text };
}

/** Renames one top-level function or class, wherever the name is not also a field, a key or text. */
export function renameDefinition(files, path, choice) {
  const { id } = pick(definitionsIn(files, path, ["function", "class"]), choice)?.target ?? {};
  const otherwise = new RegExp(
    `[."'\`/]${id}\\b|\\b${id}(?:["'\`/]|\\s*[=:][^=])|\\b(?:from|import) ${id}\\b|[{,] ?${id} ?[,}](?!.* from )`,
  );
  if (!id || /^([A-Z]+|handler|main)$/.test(id) || Object.values(files).some((text) => otherwise.test(text)))
    return files;
  const fresh = /^_/.test(id) ? "_renamed" : /^[A-Z]/.test(id) ? "Renamed" : "renamed";
  return everywhere(files, (text) => text.replace(new RegExp(`\\b${id}\\b`, "g"), fresh));
}

/** Adds a module that nothing imports, with markers, a clock and records that have the usual field names. */
export function addUnrelatedCode(files, path) {
  const { dir, ext } = posix.parse(path);
  const code = isPython(path)
    ? `import time

def stamp(block):
    return {**block, "at": time.time(), "cache_control": {"type": "ephemeral"}, "cachePoint": {"type": "default"}}

def subtotal(sheet):
    row = {"input_tokens": sheet.a, "output_tokens": sheet.b, "cache_read_tokens": sheet.c}
    return row["input_tokens"] + row["cache_read_tokens"]
`
    : `export const stamp = (block) => ({ ...block, at: Date.now(), cache_control: { type: "ephemeral" } });

export function subtotal(sheet) {
  const row = { inputTokens: sheet.a, outputTokens: sheet.b, cacheReadTokens: sheet.c };
  return row.inputTokens + row.cacheReadTokens;
}
`;
  return { ...files, [posix.join(dir, `unrelated${ext}`)]: code };
}

/** A top-level function that takes only plain, named parameters, with its text and their names. */
function plainFunction(files, path, choice) {
  const plain = definitionsIn(files, path, ["function"]).filter(
    ({ value: { fn } }) =>
      fn.decorators.length === 0 &&
      !fn.isGenerator &&
      fn.params.every(({ mode, target }) => mode === "plain" && target.kind === "name"),
  );
  const found = pick(plain, choice);
  if (!found || !/\.(py|ts)$/.test(path)) return undefined;
  const { fn } = found.value;
  const params = fn.params.map(({ start, end }) => files[path].slice(start, end)).join(", ");
  return {
    fn,
    name: found.target.id,
    params,
    args: fn.params.map(({ target }) => target.id).join(", "),
    statement: found,
  };
}

/** Moves a function's body to a new function, which the old one calls. */
export function wrapFunction(files, path, choice) {
  const { fn, name, params, args, statement } = plainFunction(files, path, choice) ?? {};
  const text = files[path];
  if (!fn || /export default/.test(text)) return files;
  const start = text.lastIndexOf("\n", statement.start) + 1;
  const end = `${text}\n`.indexOf("\n", statement.end - 1);
  const code = text.slice(start, end);
  // The defaults stay with the old function, which passes every argument.
  const defaults = fn.params.flatMap(({ fallback }) =>
    fallback ? { start: text.lastIndexOf("=", fallback.start) - start, end: fallback.end - start, text: "" } : [],
  );
  const inner = edited(code, defaults).replace(new RegExp(`\\b${name}\\b`), `${name}_body`);
  const [async, wait] = fn.isAsync ? ["async ", "await "] : ["", ""];
  const outer = isPython(path)
    ? `${async}def ${name}(${params}):\n    return ${wait}${name}_body(${args})`
    : `${code.startsWith("export ") ? "export " : ""}${async}function ${name}(${params}) {\n  return ${name}_body(${args});\n}`;
  return { ...files, [path]: edited(text, [{ start, end, text: `${inner.replace(/^export /, "")}\n\n${outer}` }]) };
}

/** Adds nine functions that hand their own parameters to one that has a caller already. */
export function addCallers(files, path, choice) {
  const { fn, name, params, args } = plainFunction(files, path, choice) ?? {};
  const calls = Object.values(files)
    .join("\n")
    .match(new RegExp(`(?<!def |function )\\b${name}\\(`, "g"));
  if (!fn || !calls) return files;
  const callers = Array.from({ length: 9 }, (_, index) =>
    isPython(path)
      ? `def caller_${index}(${params}):\n    return ${name}(${args})\n`
      : `export function caller${index}(${params}) {\n  return ${name}(${args});\n}\n`,
  );
  return { ...files, [path]: [files[path], ...callers].join("\n") };
}

/** Adds six subclasses that change nothing. */
export function addSubclasses(files, path, choice) {
  const { id } = pick(definitionsIn(files, path, ["class"]), choice)?.target ?? {};
  if (!id || !/\.(py|ts)$/.test(path)) return files;
  const children = Array.from({ length: 6 }, (_, index) =>
    isPython(path) ? `class Kind${index}(${id}):\n    pass\n` : `export class Kind${index} extends ${id} {}\n`,
  );
  return { ...files, [path]: [files[path], ...children].join("\n") };
}
