// Whether a model that fails a gate loses anything by it.
import type { Doubt } from "../../findings/finding.js";
import { contains, expressionsAround, guardsOf } from "../../flow/control.js";
import { argumentsOf } from "../../flow/requests.js";
import type { Expr, FunctionDef } from "../../ir/nodes.js";
import { walk } from "../../ir/walk.js";
import type { Symbols } from "../../program/symbols.js";
import type { Way } from "./controls.js";
import type { Mentions } from "./mentions.js";
import type { Switch, Switches } from "./switches.js";

export function markedAnyway({ node }: Switch): Doubt {
  return {
    link: "loss",
    strength: "assumed",
    at: node,
    text: "this marker is set whatever the model, and may be enough",
  };
}

export class Losses {
  private readonly markers: readonly Switch[];

  constructor(
    private readonly symbols: Symbols,
    private readonly switches: Switches,
    private readonly mentions: Mentions,
  ) {
    [this.markers = []] = switches.circuits.values();
  }

  /** `fn` is the function that holds the gate. The markers of the ways `apart` are never set where the gate decides. */
  doubtsAbout(gated: Switch, fn: FunctionDef | undefined, apart: readonly Way[] = []): Doubt[] {
    if (gated.reader) return this.doubtsAbout(gated.reader, this.symbols.functionAt(gated.reader.node));
    const isApart = ({ node }: Switch): boolean => apart.some(({ by, calls }) => [by.node, ...calls].includes(node));
    const other = this.ungatedBeside(gated, fn).find((each) => !isApart(each));
    if (other) return [markedAnyway(other)];
    const own = this.within(fn).filter((each) => !each.removes && this.mentions.of(each).length > 0);
    const text = "a model that fails may get none of this content, and so need no marker on it";
    return own[0] && own.every((each) => this.makesContent(each))
      ? [{ link: "sink", strength: "assumed", at: own[0].node, text }]
      : [];
  }

  /** The other markers that this function, or one above it, sets for every model. */
  private ungatedBeside(gated: Switch, start: FunctionDef | undefined): Switch[] {
    const isUngated = (each: Switch, seen: readonly Switch[] = []): boolean =>
      !each.removes &&
      !seen.includes(each) &&
      !this.switches.conditional.has(each) &&
      this.mentions.of(each).length === 0 &&
      (!each.callee || this.within(each.callee).some((inner) => isUngated(inner, [...seen, each])));
    const above = new Set([start]);
    for (const fn of above) {
      for (const { node, callee } of this.markers) if (fn && callee === fn) above.add(this.symbols.functionAt(node));
    }
    return [...above]
      .flatMap((fn) => this.within(fn))
      .filter((each) => !(each.callee && above.has(each.callee)) && each.marker !== gated.marker && isUngated(each));
  }

  /**
   * `if (seesImages(model)) blocks.push(...convert(files))`: what the call is handed goes nowhere else, so the test
   * decides whether it is sent at all.
   */
  private makesContent(each: Switch): boolean {
    const { symbols } = this;
    const { node, callee, marker } = each;
    const [, block] = expressionsAround(symbols, marker.value);
    const parent = symbols.parentOf(node);
    const isEffect = (parent?.kind === "await" ? symbols.parentOf(parent) : parent)?.kind === "expr";
    if (!callee || node.kind !== "call" || isEffect || (block?.kind === "object" && block.entries.length === 1))
      return false;
    const gates = guardsOf(symbols, node).filter(({ test }) =>
      this.mentions.of(each).some(({ root }) => root === test),
    );
    const isOutside = (use: Expr): boolean =>
      !gates.some(
        ({ test, holds }) =>
          contains(test, use) || guardsOf(symbols, use).some((it) => it.test === test && it.holds === holds),
      );
    const uses: Expr[] = [];
    walk(
      argumentsOf(node),
      (part) => void (part.kind === "name" && uses.push(...(symbols.variableOf(part)?.uses ?? []))),
    );
    return uses.length > 0 && !uses.some(isOutside);
  }

  private within(fn: FunctionDef | undefined): Switch[] {
    return this.markers.filter(({ node }) => fn && contains(fn, node));
  }
}
