// What a repository can hold besides code, and what can befall a scan, seen through the built command.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, readFileSync, readdirSync, symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { writeTree } from "../files/tree.js";
import { run, start } from "./command.js";
import { PYTHON, SCRIPT } from "./sample.js";

const project = (files) => writeTree({ ".git/HEAD": "", ...files });
const preload = (code) => ["--import", `data:text/javascript,${encodeURIComponent(code)}`];
const rendering = (name) =>
  `import jinja2\n${PYTHON}`.replace(
    /f"Now.*"/,
    `jinja2.Environment().get_template("${name}").render(now=datetime.now())`,
  );

function outcome({ stdout }) {
  const { findings, skipped } = JSON.parse(stdout);
  return {
    found: findings.map(({ location }) => location.path).sort(),
    skipped: Object.fromEntries(skipped.map(({ path, reason }) => [path, reason])),
  };
}

describe.skipIf(process.platform === "win32")("on POSIX", () => {
  test("whatever is given up is named in text, JSON and SARIF, and fails only a strict scan", async () => {
    const cwd = project({
      "app.py": PYTHON,
      ".gitignore": "*.log\n**/a/**/b/**/c/**/d\n",
      "binary.py": Uint8Array.from({ length: 512 }, (_, at) => at % 256),
      "huge.py": "",
      "huge.ipynb": JSON.stringify({ cells: [{ cell_type: "code", source: "x = 1\n".repeat(800_000) }] }),
      "deep.py": `cache_control = ${"[".repeat(10_000)}${"]".repeat(10_000)}`,
      "deep.ts": `const cache_control = ${"[".repeat(100_000)}${"]".repeat(100_000)}`,
      "render.py": rendering("tags.j2"),
      "tags.j2": "{{ a }}".repeat(20_001),
      [`${"d/".repeat(101)}a.py`]: "",
    });
    truncateSync(join(cwd, "huge.py"), 50 * 1024 * 1024);
    execFileSync("mkfifo", [join(cwd, "pipe.py")]);
    symlinkSync("loop.py", join(cwd, "loop.py"));
    symlinkSync(".", join(cwd, "again"));

    const { found, skipped } = outcome(await run(cwd, "--format", "json"));
    expect(found).toEqual(["app.py"]);
    expect(skipped).toEqual({
      ".gitignore": "an ignore pattern with more than 3 **",
      "binary.py": "a binary file, or UTF-16 with no byte-order mark",
      "huge.py": "larger than the limit of 4 MB",
      "huge.ipynb": "more code than the limit of 4 MB",
      "deep.py": "code nested more than 256 levels deep",
      "deep.ts": "code nested too deeply to parse",
      "tags.j2": "a template with more than 20000 tags",
      "pipe.py": "not a regular file",
      "loop.py": "a broken link: a loop of links",
      [`${"d/".repeat(100)}d`]: "nested more than 100 folders deep",
    });

    const text = await run(cwd, "--fail-on", "never");
    expect(text).toMatchObject({ status: 0, stdout: expect.stringContaining("skipped binary.py") });
    const sarif = await run(cwd, "--format", "sarif", "--strict");
    expect(sarif).toMatchObject({ status: 2, stderr: expect.stringMatching(/^error: --strict .*\n$/) });
    const [{ invocations, results }] = JSON.parse(sarif.stdout).runs;
    const named = invocations[0].toolExecutionNotifications.flatMap(({ locations = [] }) => locations);
    expect(named.map((it) => it.physicalLocation.artifactLocation.uri)).toEqual(Object.keys(skipped));
    expect(results).toHaveLength(1);
  });

  test("no link, import or include leads out of the root", async () => {
    const files = {
      "lib/clock.py": 'from datetime import datetime\ndef stamp():\n    return f"{datetime.now()}"\n',
      "lib/other.ts": "export const stamp = () => `${Date.now()}`;\n",
      "lib/aliased.ts": "export const stamp = () => `${Date.now()}`;\n",
      "lib/now.j2": "{{ now }}",
      "repo/linked.py": `from clock import stamp\n${PYTHON.replace(/f"Now.*"/, "stamp()")}`,
      "repo/relative.ts": `import { stamp } from "../lib/other";\n${SCRIPT.replace(/`Now.*`/, "stamp()")}`,
      "repo/alias.ts": `import { stamp } from "@lib/aliased";\n${SCRIPT.replace(/`Now.*`/, "stamp()")}`,
      "repo/tsconfig.json": '{ "compilerOptions": { "paths": { "@lib/*": ["../lib/*"] } } }',
      "repo/include.py": rendering("page.j2"),
      "repo/page.j2": '{% include "../lib/now.j2" %}',
    };
    const scanWithRoot = async (marker, path) => {
      const cwd = join(writeTree({ ...files, [marker]: "" }), "repo");
      symlinkSync("../lib/clock.py", join(cwd, "clock.py"));
      return outcome(await run(cwd, path, "--format", "json"));
    };
    // With the root one folder up, each way is open and shows a defect.
    expect((await scanWithRoot(".git/HEAD", "..")).found).toEqual([
      "repo/alias.ts",
      "repo/include.py",
      "repo/linked.py",
      "repo/relative.ts",
    ]);
    expect(await scanWithRoot("repo/.git/HEAD", ".")).toEqual({
      found: [],
      skipped: { "clock.py": "a link that leads out of the root" },
    });
  });

  test("an unreadable file or folder is named", async () => {
    const cwd = project({ "app.py": PYTHON, "locked.py": PYTHON, "vault/a.py": "" });
    chmodSync(cwd, 0o755);
    for (const name of ["locked.py", "vault"]) chmodSync(join(cwd, name), 0);
    // Root may read anything, so it acts as nobody while it touches the project. Node's own modules may be root's alone.
    const asNobody = `import fs from "node:fs"; import module from "node:module";
      for (const name of process.getuid() === 0 ? ["openSync", "readdirSync"] : []) {
        const original = fs[name];
        fs[name] = (path, ...rest) => {
          if (String(path).startsWith(${JSON.stringify(cwd)})) process.seteuid(65534);
          try { return original(path, ...rest); } finally { process.seteuid(0); }
        };
      }
      module.syncBuiltinESMExports();`;
    const result = await start(cwd, ["--format", "json"], preload(asNobody)).ended;
    chmodSync(join(cwd, "vault"), 0o755);
    expect(outcome(result)).toEqual({
      found: ["app.py"],
      skipped: { "locked.py": "permission denied", vault: "permission denied" },
    });
  });

  test.each(["text", "json", "sarif", "github", "markdown"])("no control character reaches %s raw", async (format) => {
    const controls = "\x1b[2J\x1b]0;title\x07\x9b\x7f\u202e";
    const cwd = project({
      [`a${controls}\r\n.py`]: PYTHON.replace("Now:", controls).replace(
        "claude-sonnet-5-5",
        `claude-sonnet-5-5${controls}`,
      ),
      [`b${controls}.ts`]: `const cache_control = ${controls};`,
    });
    const { status, stdout, stderr } = await run(cwd, "--format", format, "--strict");
    expect([status, stdout]).toEqual([2, expect.stringContaining("volatile-value")]);
    expect(stdout + stderr).not.toMatch(/[^\P{Cc}\n]|\u202e/u);
  });

  test("a reader that leaves in the middle of a long report causes no error", async () => {
    const cwd = project(Object.fromEntries(Array.from({ length: 200 }, (_, n) => [`a${n}.py`, PYTHON])));
    const { child, ended } = start(cwd, ["--format", "sarif"]);
    await once(child.stdout, "data");
    child.stdout.destroy();
    expect(await ended).toMatchObject({ status: 1, stderr: "" });
  });

  test.each([
    ["the scan", "openSync", "app.py", /^$/],
    ["the writing of the report", "writeFileSync", ".tmp", /^\{[^]*\}\n$/],
  ])("Ctrl-C during %s leaves no stack trace and no half-written file", async (_, call, file, report) => {
    const cwd = project({ "app.py": PYTHON, "report.json": "" });
    const interrupt = `import fs from "node:fs"; import module from "node:module";
      const original = fs.${call};
      fs.${call} = (path, ...rest) => {
        const result = original(path, ...rest);
        if (String(path).endsWith("${file}")) process.kill(process.pid, "SIGINT");
        return result;
      };
      module.syncBuiltinESMExports();`;
    const { signal, stderr } = await start(cwd, ["--format", "json", "--output", "report.json"], preload(interrupt))
      .ended;
    expect(signal).toBe("SIGINT");
    expect(stderr).not.toMatch(/error|\n\s+at /i);
    expect(readFileSync(join(cwd, "report.json"), "utf8")).toMatch(report);
    expect(readdirSync(cwd).sort()).toEqual([".git", "app.py", "report.json"]);
  });
});

test("a glob in the configuration that would backtrack without end is refused", async () => {
  const cwd = project({
    [`${"a".repeat(100)}.py`]: PYTHON,
    "cachelint.json": JSON.stringify({ version: 1, exclude: [`${"*a".repeat(20)}*b`] }),
  });
  expect(await run(cwd)).toMatchObject({ status: 2, stderr: expect.stringContaining("more than 4 * in one name") });
});
