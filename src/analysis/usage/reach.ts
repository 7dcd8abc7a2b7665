// Whether code that reads counters has been left behind.
import type { SourceFile } from "../../files/source.js";
import type { FunctionDef, Module } from "../../ir/nodes.js";
import type { Program } from "../../program/program.js";
import { anyName } from "../collector.js";
import { seedOffsets } from "../../machine/entries.js";

/** Nothing in the project uses this function or its class, though it uses their neighbours. */
export function isUnused(program: Program, fn: FunctionDef): boolean {
  return program.remember(`usage unused ${fn.file.path}:${fn.start}`, () => {
    const module = program.module(fn.file.path);
    const routine = module && program.routineAt(module, fn.start);
    if (!module || !routine) return false;
    if (routine.owner) return isUnusedClass(program, module, routine.owner.name);
    return routine.fn.start === fn.start && isUnusedFunction(program, module, routine.fn);
  });
}

/** A class that more files than this name is taken to be in use. */
const FEW_USERS = 8;

function usersOf(program: Program, { file }: Module, name: string): string[] {
  return program.filesMentioning(name).filter((path) => path !== file.path);
}

function isUnusedFunction(program: Program, module: Module, fn: FunctionDef): boolean {
  const { name, file } = fn;
  if (!name || file.text.indexOf(name) !== file.text.lastIndexOf(name)) return false;
  if (usersOf(program, module, name).length > 0) return false;
  const functions = program.routines(module).flatMap((each) => (each.owner ? [] : [each.fn]));
  return (
    functions.includes(fn) && functions.some((each) => each.name && usersOf(program, module, each.name).length > 0)
  );
}

function isUnusedClass(program: Program, module: Module, name: string): boolean {
  if (name && usersOf(program, module, name).length > FEW_USERS) return false;
  const users = name ? usersOf(program, module, name).filter((path) => !importsFromOutside(program, path, name)) : [];
  const [first] = users;
  if (first === undefined) return false;
  if (users.length === 1) return servesOnlyUnusedClass(program, first, name);
  // Where two classes share a name, all its users may mean the other one.
  const stem = /(\w+)\.\w+$/.exec(module.file.path)?.[1] ?? "";
  const isNamesake = module.file.language === "python" && stem !== "__init__" && program.classesNamed(name).length > 1;
  const importsIt = new RegExp(`\\b${stem}(\\.| import (\\([^)]*|.*))\\b${name}\\b`);
  return isNamesake && !users.some((path) => importsIt.test(program.project.read(path)?.text ?? ""));
}

/** A script may take a class of the same name from a package. */
function importsFromOutside(program: Program, path: string, name: string): boolean {
  if (path.endsWith(".py")) return false;
  const statement = new RegExp(`import [^;"']*\\b${anyName([name])}\\b[^;"']* from ["']([^"'.][^"']*)`);
  const specifier = statement.exec(program.project.read(path)?.text ?? "")?.[1];
  return specifier !== undefined && program.resolveImport(path, specifier) === undefined;
}

/** A smaller project may be a library or a sample, whose classes are all for others to use. */
const LARGE_PROJECT = 50;

/** Whether a file uses a name only inside one class, which nothing uses in turn. */
function servesOnlyUnusedClass(program: Program, path: string, name: string): boolean {
  const module = program.project.sources.length > LARGE_PROJECT ? program.module(path) : undefined;
  if (!module || /(index|__init__|main)\.\w+$/.test(path)) return false;
  const [owner, ...others] = new Set(usesOf(module.file, name).map((at) => program.routineAt(module, at)?.owner));
  if (!owner?.name || others.length > 0 || owner.decorators.length > 0) return false;
  const isUser = (user: string): boolean => {
    const file = program.project.read(user);
    return (
      user.endsWith("__init__.py") || (file !== undefined && usesOf(file, owner.name).length > Number(user === path))
    );
  };
  return !program.filesMentioning(owner.name).some(isUser);
}

/** Where a file has a name, outside comments and imports. */
function usesOf(file: SourceFile, name: string): number[] {
  return seedOffsets(file, [new RegExp(`\\b${anyName([name])}\\b`, "g")]);
}
