import { existsSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, relative, sep } from "node:path";
import { InputError } from "../../files/errors.js";
import { offsetOfLine, positionOf } from "../../files/positions.js";
import { pathInRepository } from "../../files/root.js";
import type { Project } from "../../files/source.js";
import { writeOutput } from "../../files/write.js";
import { explainRow, type Inventory } from "../../inventory/describe.js";
import { inventoryOf, requestsIn, type Row } from "../../inventory/index.js";
import { type Colors, colorsFor, NO_COLORS } from "../../report/colors.js";
import { renderExplanation } from "../../report/explain.js";
import { renderInventoryHtml } from "../../report/inventory/html.js";
import { renderInventoryMarkdown } from "../../report/inventory/markdown.js";
import { renderInventoryText } from "../../report/inventory/text.js";
import { printable, printableJson, printableLines } from "../../report/printable.js";
import { judge, open, summarise, understand } from "../../scan.js";
import { EXIT, type ExitCode } from "../exit-code.js";
import { reportFile } from "../output.js";
import { withProgress } from "../progress.js";

export interface ExplainFlags {
  readonly format: "text" | "json" | "markdown" | "html";
  readonly output?: string;
  readonly exclude?: readonly string[];
  readonly config?: string;
  readonly includeTests?: boolean;
  readonly asOf?: string;
}

interface Place {
  readonly file: string;
  readonly line?: number;
}

export async function runExplain(given: readonly string[], flags: ExplainFlags): Promise<ExitCode> {
  const { format, exclude, config, includeTests, asOf } = flags;
  const place = onlyFile(given);
  const paths = place ? [place.file] : given;
  const output = reportFile(flags.output, [...paths, config]);
  const opened = open({ paths, exclude, config, includeTests, asOf });
  const path = place && pathOf(place, opened.project);

  const understanding = await withProgress((onProgress) =>
    understand({ ...opened, options: { ...opened.options, onProgress } }),
  );
  const judgement = judge(understanding);
  const { version, tool, root, skipped } = summarise(judgement, understanding);
  const colors = output ? NO_COLORS : colorsFor(process.stdout);
  let report: string;
  if (path !== undefined && format === "text") {
    // An analysis that starts from one file also lays out what the callers of its wrappers pass.
    const { requests } = (await understand(opened, path)).sites;
    // The file may hold a prompt that is sent from another.
    const rows = requestsIn(() => true, understanding, judgement);
    const text = renderExplanation({ requests, rows }, path, place?.line, colors);
    report = printableLines(text, colors.isColorSupported);
  } else {
    const requests = inventoryOf(understanding, judgement).filter((row) => isOnLine(row, place?.line));
    const inventory = { version, tool, asOf: opened.asOf, root, requests: requests.map(explainRow), skipped };
    report = render(inventory, format, colors);
  }
  if (output) writeOutput(output, report);
  else process.stdout.write(report);
  for (const skip of skipped.filter((it) => path === undefined || it.path === path)) {
    const at = `${place?.file ?? skip.path}${skip.line === undefined ? "" : `:${skip.line}`}`;
    process.stderr.write(`${printable(`skipped ${at}: ${skip.reason}`)}\n`);
  }
  return EXIT.ok;
}

function render(inventory: Inventory, format: ExplainFlags["format"], colors: Colors): string {
  switch (format) {
    case "text":
      return renderInventoryText(inventory, colors);
    case "json":
      return printableJson(inventory);
    case "markdown":
      return renderInventoryMarkdown(inventory, { prefix: pathInRepository(inventory.root) });
    case "html":
      return renderInventoryHtml(inventory);
  }
}

/** Undefined for folders, and for several paths. */
function onlyFile(given: readonly string[]): Place | undefined {
  const places = given.map(parsePlace);
  const [first] = places;
  if (places.length > 1 && places.some(({ line }) => line !== undefined))
    throw new InputError("FILE:LINE must be the only path");
  const isFolder = first !== undefined && existsSync(first.file) && statSync(first.file).isDirectory();
  if (isFolder && first.line !== undefined) throw new InputError(`${first.file} is a folder, and has no lines`);
  return places.length === 1 && !isFolder ? first : undefined;
}

/** A column is accepted and dropped, so that a finding's place can be pasted as it is. */
function parsePlace(place: string): Place {
  const [, file, line] = /^(.+?):(\d+)(?::\d+)?$/.exec(place) ?? [];
  return file === undefined || existsSync(place) ? { file: place } : { file, line: Number(line) };
}

/** The file's path from the root. Throws unless it can be read and has that line. */
function pathOf({ file, line }: Place, project: Project): string {
  const path = relative(project.root, join(realpathSync.native(dirname(file)), basename(file))).replaceAll(sep, "/");
  const source = project.read(path);
  if (!source) {
    throw new InputError(`${file}: ${project.skips.find((skip) => skip.path === path)?.reason ?? "it cannot be read"}`);
  }
  if (line !== undefined && offsetOfLine(source, line) === undefined)
    throw new InputError(`${file} has no line ${line}`);
  return path;
}

function isOnLine({ at: { file, start, end } }: Row, line: number | undefined): boolean {
  return line === undefined || (positionOf(file, start).line <= line && line <= positionOf(file, end).line);
}
