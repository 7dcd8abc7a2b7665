import { normalizeLineEnds } from "./encoding.js";
import { savedLines } from "./notebook-lines.js";
import type { Cell, SourceFile } from "./source.js";

interface Notebook {
  readonly cells?: readonly ({ readonly cell_type?: unknown; readonly source?: unknown } | null)[];
  readonly metadata?: {
    readonly kernelspec?: { readonly language?: unknown };
    readonly language_info?: { readonly name?: unknown };
  };
}

const CELL_TYPES = new Set<unknown>(["code", "markdown", "raw"]);
/** Cell magics whose body is still Python. */
const PYTHON_CELL_MAGIC = /^%%(?:time|timeit|capture|prun|debug|python3?)\b/;
const ESCAPE = /^(\s*)(?:[%!?]|[\w.]+\?\??\s*$|(?:pip|conda|uv) +(?:install|add|pip)\b)/;
const CAPTURED_ESCAPE = /^(\s*\w[\w, ]*=\s*)[%!]/;
const TOKEN = /\\.|"""|'''|["'#()[\]{}]/g;

/** Replaces IPython's own syntax, keeping every line and the columns of all Python. */
function blankMagics(source: string): string {
  const lines = source.split("\n");
  const first = source.trimStart();
  if (first.startsWith("%%") && !PYTHON_CELL_MAGIC.test(first)) return "\n".repeat(lines.length - 1);

  // A line that starts with `%` or `!=` inside brackets or a string is Python.
  let depth = 0;
  let quote = "";
  let continues: "python" | "magic" | undefined;
  const blanked = lines.map((line) => {
    const startsStatement = depth === 0 && !quote && !continues;
    const escape = startsStatement ? ESCAPE.exec(line) : null;
    const captured = startsStatement ? CAPTURED_ESCAPE.exec(line) : null;
    if (escape || captured || continues === "magic") {
      continues = line.endsWith("\\") ? "magic" : undefined;
      if (captured) return `${captured[1]}get_ipython()`;
      return escape?.[1] ? `${escape[1]}pass` : "";
    }
    for (const [token] of line.matchAll(TOKEN)) {
      if (quote) quote = token.startsWith(quote) ? "" : quote;
      else if (token === "#") break;
      else if (token[0] === '"' || token[0] === "'") quote = token;
      else if ("([{".includes(token)) depth++;
      else if (")]}".includes(token)) depth = Math.max(0, depth - 1);
    }
    continues = line.endsWith("\\") ? "python" : undefined;
    if (quote.length === 1 && !continues) quote = "";
    return line;
  });
  return blanked.join("\n");
}

/** The code cells as one Python file, empty for another language's kernel. Undefined unless it is nbformat 4. */
export function readNotebook(path: string, json: string): SourceFile | undefined {
  let notebook: Notebook | null;
  try {
    notebook = JSON.parse(json.trim() || '{"cells":[]}') as Notebook | null;
  } catch {
    return undefined;
  }
  if (!notebook?.cells || !(notebook.cells instanceof Array)) return undefined;
  // A cell of no known type may hold code.
  if (!notebook.cells.every((cell) => CELL_TYPES.has(cell?.cell_type))) return undefined;
  const kernel = notebook.metadata?.kernelspec?.language ?? notebook.metadata?.language_info?.name;
  const isPython = typeof kernel !== "string" || /python|^$/i.test(kernel);

  let text = "";
  const cells: Cell[] = [];
  const saved = savedLines(json);
  for (const [index, cell] of notebook.cells.entries()) {
    if (!isPython || cell?.cell_type !== "code") continue;
    const lines = [cell.source].flat().filter((line) => typeof line === "string");
    cells.push({ start: text.length, number: index + 1, saved: saved[index] });
    text += `${blankMagics(normalizeLineEnds(lines.join("")))}\n`;
  }
  return { path, language: "python", text, cells };
}
