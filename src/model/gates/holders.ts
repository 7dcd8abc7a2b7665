import type { Span } from "../../files/source.js";
import type { Program } from "../../program/program.js";
import { contains, nameSpan } from "./controls.js";

/** A constant of a module or a class. */
export interface Holder {
  readonly name: string;
  readonly at: Span;
  readonly definition: Span;
}

/** The constant in whose definition a literal stands, unless it stands in a function. */
export function holderOf(program: Program, literal: Span): Holder | undefined {
  const module = program.module(literal.file.path);
  const statement = module?.body.find((each) => contains(each, literal));
  if (!module || !statement || program.routineAt(module, literal.start)) return undefined;
  const named = (name: string, definition: Span): Holder => ({ name, at: nameSpan(definition, name), definition });
  if (statement.kind === "declare" && statement.value?.kind === "class") {
    const field = statement.value.cls.fields.find((each) => contains(each, literal));
    return field && named(field.name, field);
  }
  const assignment = statement.kind === "expr" && statement.value.kind === "assign" ? statement.value : undefined;
  const target = statement.kind === "declare" ? statement.target : assignment?.target;
  return target?.kind === "name" ? named(target.id, statement) : undefined;
}
