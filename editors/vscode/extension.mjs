// Starts `cachelint lsp`, and starts it again when its settings change.
import { homedir } from "node:os";
import { workspace } from "vscode";
import { LanguageClient } from "vscode-languageclient/node";

let client;

function start() {
  const settings = workspace.getConfiguration("cachelint");
  // npm installs a command on Windows as a batch file, which takes a shell.
  const shell = process.platform === "win32";
  const [command, ...args] = [settings.get("command"), "lsp", "--stdio", ...settings.get("arguments")].map((word) =>
    shell && word.includes(" ") ? `"${word}"` : word,
  );
  // That shell looks for a program in the working folder first, so it must not be the project's.
  const server = { command, args, options: { shell, cwd: homedir() } };
  // A prompt may be in a file of any kind.
  client = new LanguageClient("cachelint", server, { documentSelector: [{ scheme: "file" }] });
  return client.start();
}

export function activate(context) {
  context.subscriptions.push(
    workspace.onDidChangeConfiguration(async (change) => {
      if (!change.affectsConfiguration("cachelint")) return;
      await deactivate();
      await start();
    }),
  );
  return start();
}

export async function deactivate() {
  if (client?.isRunning()) await client.stop();
}
