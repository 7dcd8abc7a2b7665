// Pages have no script and no outside resource. Every piece of scanned text or traffic passes through `escaped`.
import { printable } from "./printable.js";

export const POLICY = "default-src 'none'; style-src 'unsafe-inline'";

/** Markup that is safe to emit. */
export class Markup {
  constructor(readonly text: string) {}
}

export type Piece = string | number | Markup | undefined | false | readonly Piece[];

/** A template in which whatever is not markup already is text. */
export function markup(fixed: TemplateStringsArray, ...pieces: Piece[]): Markup {
  return new Markup(fixed.map((text, index) => text + escaped(pieces[index])).join(""));
}

function escaped(piece: Piece): string {
  if (piece instanceof Markup) return piece.text;
  if (typeof piece === "object") return piece.map(escaped).join("");
  if (piece === undefined || piece === false) return "";
  return String(piece)
    .split("\n")
    .map(printable)
    .join("\n")
    .replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}
