// An editor's side of the Language Server Protocol, for the tests and the benchmark.
import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { pathToFileURL } from "node:url";
import { createMessageConnection } from "vscode-languageserver/node";

export const uriOf = (file) => pathToFileURL(file).href;

/** Starts `cachelint lsp` on these workspace folders. Files are named by their absolute paths. */
export async function startEditor(cli, folders, { flags = [], capabilities = {} } = {}) {
  const server = spawn(process.execPath, [cli, "lsp", "--stdio", ...flags], { stdio: ["pipe", "pipe", "inherit"] });
  const exited = once(server, "exit").then(([code]) => code);
  const connection = createMessageConnection(server.stdout, server.stdin);
  const [published, versions, messages, events] = [new Map(), new Map(), [], new EventEmitter()];
  connection.onNotification("textDocument/publishDiagnostics", ({ uri, version, diagnostics }) => {
    published.set(uri, diagnostics);
    events.emit(`${uri} ${version}`, diagnostics);
  });
  connection.onNotification("window/showMessage", ({ message }) => void messages.push(message));
  connection.onRequest("client/registerCapability", () => null);
  connection.listen();
  const workspaceFolders = folders.map((folder) => ({ uri: uriOf(folder), name: folder }));
  await connection.sendRequest("initialize", { processId: process.pid, rootUri: null, workspaceFolders, capabilities });
  await connection.sendNotification("initialized", {});

  /** Sends a document's next version, and gives its diagnostics. */
  async function send(method, uri, paramsFor) {
    const version = (versions.get(uri) ?? 0) + 1;
    versions.set(uri, version);
    const answer = once(events, `${uri} ${version}`);
    await connection.sendNotification(`textDocument/${method}`, paramsFor({ uri, version }));
    const ended = exited.then((code) => Promise.reject(new Error(`the server ended with status ${code}`)));
    return (await Promise.race([answer, ended]))[0];
  }

  return {
    connection,
    pid: server.pid,
    exited,
    messages,
    diagnostics: (file) => published.get(uriOf(file)),
    open: (file, text, uri = uriOf(file)) =>
      send("didOpen", uri, (id) => ({ textDocument: { ...id, languageId: "", text } })),
    /** Replaces a range, or else the whole text. */
    type: (file, text, range) =>
      send("didChange", uriOf(file), (textDocument) => ({ textDocument, contentChanges: [{ range, text }] })),
    close: (file) => connection.sendNotification("textDocument/didClose", { textDocument: { uri: uriOf(file) } }),
    ask: (method, file, params) =>
      connection.sendRequest(`textDocument/${method}`, { textDocument: { uri: uriOf(file) }, ...params }),
    async quit() {
      await connection.sendRequest("shutdown");
      await connection.sendNotification("exit");
      return exited;
    },
  };
}
