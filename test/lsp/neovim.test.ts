import { execFile } from "node:child_process";
import { readFileSync, symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { CLOCK, UNORDERED } from "../adopting/samples.js";
import { AGENT, VOLATILE } from "../eslint/sample.js";
import { CLI, ROOT } from "../package.js";
import { temporaryProject } from "../temporary-project.js";

/** The path of Neovim 0.11 or later. `.ci/run` installs one. */
const { CACHELINT_TEST_NVIM: nvim } = process.env;

test.skipIf(!nvim)("Neovim, set up by the lines in the docs, shows, explains, fixes and suppresses", async () => {
  const [, lines] = /^```lua\n([^]*?)^```/m.exec(readFileSync(join(ROOT, "docs/editors.md"), "utf8"));
  const home = temporaryProject({ "nvim/init.lua": lines });
  symlinkSync(CLI, join(home, "cachelint"));
  const cwd = temporaryProject({
    ...CLOCK,
    "pyproject.toml": "",
    "tools.py": UNORDERED,
    "web/agent.js": AGENT,
    "web/header.js": VOLATILE,
    "system.j2": "Hello",
  });
  const folders = ["CONFIG", "DATA", "STATE", "CACHE"].map((name) => [`XDG_${name}_HOME`, home]);
  const env = { ...process.env, ...Object.fromEntries(folders), PATH: home + delimiter + process.env.PATH };
  const script = `autocmd VimEnter * ++nested luafile ${join(ROOT, "test/lsp/neovim.lua")}`;
  const { stdout } = await promisify(execFile)(nvim, ["--headless", "-n", "-c", script], { cwd, env, timeout: 55_000 });
  expect(JSON.parse(stdout)).toEqual({
    opened: ["prefix/volatile-value"],
    hover: expect.stringMatching(/status +broken/),
    edited: [],
    undone: ["prefix/volatile-value"],
    fixed: "    tools = [registry[name] for name in sorted(enabled)]",
    suppressed: "  // cachelint-ignore prefix/volatile-value",
  });
});
