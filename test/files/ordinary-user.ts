import { lchownSync, readdirSync } from "node:fs";
import { join } from "node:path";

export const IS_ROOT = process.getuid?.() === 0;
export const NOBODY = 65534;

/** Permissions do not bind root. So under root, `work` runs as another user, who is given the folder. */
export async function asOrdinaryUser(folder, work) {
  if (!IS_ROOT) return work();
  for (const path of ["", ...readdirSync(folder, { recursive: true })]) lchownSync(join(folder, path), NOBODY, NOBODY);
  process.seteuid(NOBODY);
  try {
    return await work();
  } finally {
    process.seteuid(0);
  }
}
