// A call that is handed to a thread is the same call, as far as values go.
import { calleeName, writtenName } from "../../ir/access.js";
import type { ExprOf } from "../../ir/nodes.js";

type Call = ExprOf<"call">;

const TAKES_FUNCTION = /(?:^|\.)(?:to_thread|to_thread\.run_sync|run_in_threadpool|run_in_executor)$/;
const PARTIAL = /^(?:functools\.)?partial$/;

/** `asyncio.to_thread(send, text)` and `loop.run_in_executor(None, partial(send, text))` are `send(text)`. */
export function withoutThread(call: Call): Call {
  if (!/^(?:to_thread|run_)/.test(calleeName(call))) return call;
  const name = writtenName(call.callee);
  const [callee, ...args] = name.endsWith("run_in_executor") ? call.args.slice(1) : call.args;
  if (!TAKES_FUNCTION.test(name) || !callee || callee.kind === "spread") return call;
  const [inner, ...first] = callee.kind === "call" && PARTIAL.test(writtenName(callee.callee)) ? callee.args : [];
  return callee.kind === "call" && inner && inner.kind !== "spread"
    ? { ...call, callee: inner, args: [...first, ...args], keywords: [...callee.keywords, ...call.keywords] }
    : { ...call, callee, args };
}
