import type { SourceFile } from "../files/source.js";
import type { Wrap } from "../findings/finding.js";

export interface SyntaxNode {
  readonly type: string;
  readonly start: number;
  readonly end: number;
}

/** Where a wrap would go. */
export interface Place<Node> {
  /** The expression that is wrapped. */
  readonly node: Node;
  /** From its parent up to the root. */
  readonly ancestors: readonly Node[];
}

/** What has to be known of a language to show that a wrap is safe in it. */
export interface Grammar<Node extends SyntaxNode> {
  /** Undefined for a file with a syntax error. */
  parse(file: SourceFile): Node | undefined;
  childrenOf(node: Node): readonly Node[];
  /** False for a wrap that it has no check for. */
  allows(wrap: Wrap, place: Place<Node>): boolean;
}

/** Every node below `top`, with its parent. It does not recurse, since a tree may be of any depth. */
export function* descendants<Node>(top: Node, childrenOf: (node: Node) => readonly Node[]): Generator<[Node, Node]> {
  const waiting = [top];
  for (let parent = waiting.pop(); parent; parent = waiting.pop()) {
    for (const child of childrenOf(parent)) {
      yield [child, parent];
      waiting.push(child);
    }
  }
}
