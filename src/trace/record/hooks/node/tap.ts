// Ways to watch a program that cannot throw into it.
import { channel, type Channel } from "node:diagnostics_channel";

/** A fault of the hook costs a recorded request, and never the program's own. */
export function quietly<Args extends unknown[]>(observer: (...args: Args) => void): (...args: Args) => void {
  return (...args) => {
    try {
      observer(...args);
    } catch {
      // The request stays unfinished in the spool, and `record` counts it.
    }
  };
}

/** Shows `observer` the arguments of each call of a method, ahead of the program, which may exit on seeing them. */
export function tap<Self>(
  holder: object,
  name: string,
  observer: (args: readonly unknown[], self: Self) => void,
): void {
  const observe = quietly(observer);
  wrap(holder, name, (method, self, args) => {
    observe(args, self as Self);
    return Reflect.apply(method, self, args);
  });
}

/** Shows `observer` what each call of a method returns. */
export function tapResult<Result>(
  holder: object,
  name: string,
  observer: (result: Result, args: readonly unknown[]) => void,
): void {
  const observe = quietly(observer);
  wrap(holder, name, (method, self, args) => {
    const result = Reflect.apply(method, self, args) as Result;
    observe(result, args);
    return result;
  });
}

type Method = (...args: unknown[]) => unknown;

/** A proxy keeps the method's name and properties. An inherited one is looked up anew, as a library may patch it. */
function wrap(holder: object, name: string, call: (method: Method, self: unknown, args: unknown[]) => unknown): void {
  const own = Object.getOwnPropertyDescriptor(holder, name);
  const inherited = (): Method => Reflect.get(Object.getPrototypeOf(holder) as object, name) as Method;
  const value = new Proxy(Reflect.get(holder, name) as Method, {
    apply: (method, self, args: unknown[]) => call(own ? method : inherited(), self, args),
  });
  Object.defineProperty(holder, name, { value, enumerable: own?.enumerable, writable: true, configurable: true });
}

/** Some versions of Node collect a channel that nothing refers to, subscribers and all. */
const channels: Channel[] = [];

export function subscribe<Message>(name: string, observer: (message: Message) => void): void {
  const named = channel(name);
  channels.push(named);
  named.subscribe(quietly((message) => observer(message as Message)));
}
