import type { Span } from "../../files/source.js";
import type { FunctionDef } from "../../ir/nodes.js";
import type { Context, Run } from "../../analysis/collector.js";
import type { Machine } from "../../machine/machine.js";
import type { Loop, Moment } from "../../machine/values.js";
import { Containment } from "./containment.js";
import { removesMarkers } from "./idioms.js";
import type { Marker, Placement } from "./placements.js";
import { markersOf, placementsIn } from "./placements.js";

const MARKER_KEYS = new Set(["cache_control", "cachePoint", "prompt_cache_breakpoint"]);

/** The directives of one run, and what holds them. */
export interface Scene {
  readonly context: Context;
  readonly run: Run;
  readonly m: Machine;
  readonly graph: Containment;
  readonly placements: readonly Placement[];
  readonly markers: readonly Marker[];
  /** Each loop that binds a variable, with a moment in it. */
  readonly loops: ReadonlyMap<Loop, Moment>;
  /** Code that takes markers off is seen to run. */
  readonly removes: boolean;
  /** The functions of a place's file, which may run before or after. */
  readonly neighbours: (at: Span) => FunctionDef[];
}

export function isMarkerKey(key: string): boolean {
  return MARKER_KEYS.has(key);
}

/** Options stand at the top of a request, so a run that has no markers needs no graph. */
export function sceneOf(context: Context, run: Run, hasMarkers: boolean): Scene {
  const { m } = run;
  const graph = new Containment(m);
  if (hasMarkers) graph.fill(run.invocations());
  const placements = placementsIn(m, graph);
  const markers = markersOf(
    m,
    graph,
    placements.filter(({ key }) => isMarkerKey(key)),
  );
  const neighbours = ({ file }: Span): FunctionDef[] => {
    const module = context.program.module(file.path);
    return module ? context.program.routines(module).map(({ fn }) => fn) : [];
  };
  const isDeleted = m.events.deletes.some(({ key }) => key.kind === "constant" && isMarkerKey(String(key.value)));
  const loops = new Map(
    m.events.bindings.flatMap(({ moment }) => (moment.loop ? [[moment.loop, moment] as const] : [])),
  );
  return {
    loops,
    context,
    run,
    m,
    graph,
    placements,
    markers,
    removes: isDeleted || (markers.length > 0 && [...m.ran].some(removesMarkers)),
    neighbours,
  };
}

/** Whether any file of the project has a word as a string or a key, as code that handles such blocks has. */
export function isSpelledAnywhere({ context: { program } }: Scene, word: string): boolean {
  const spelled = new RegExp(`["']${word}["']|\\b${word}\\s*[:=]\\s*\\{`);
  return program.filesMentioning(word).some((path) => spelled.test(program.project.read(path)?.text ?? ""));
}
