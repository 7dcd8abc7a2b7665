import { LEFT_OUT_KINDS, type LeftOut } from "../files/source.js";
import type { ScanLeftOut } from "./result.js";

export function countLeftOut(leftOut: readonly LeftOut[], withPaths: boolean): ScanLeftOut[] {
  return LEFT_OUT_KINDS.flatMap((kind) => {
    const paths = leftOut.filter((it) => it.kind === kind).map(({ path }) => path);
    const folders = paths.filter((path) => path.endsWith("/")).length;
    return paths.length > 0 ? [{ kind, files: paths.length - folders, folders, ...(withPaths ? { paths } : {}) }] : [];
  });
}
