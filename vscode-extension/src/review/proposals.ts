/** A drafted file as a document that the user can edit. Saving it changes the draft, and not their file. */
import * as vscode from "vscode";
import { Owner } from "../owner";
import type { Connection } from "../server/connection";
import { isByCell, type PendingFile, type Reviews, SCHEMES, virtualUri } from "./store";

interface Known {
  /** As the editor last read or wrote it, which is what the user's next save starts from. */
  text: string;
  version: number;
}

export class Proposals extends Owner implements vscode.FileSystemProvider {
  /** Stored, since VS Code keeps an unsaved proposal over a reload. */
  private readonly known = new Map(this.memory.get<[string, Known][]>("proposals", []));
  private readonly changed = this.own(new vscode.EventEmitter<vscode.FileChangeEvent[]>());
  readonly onDidChangeFile = this.changed.event;

  constructor(
    private readonly server: Connection,
    private readonly reviews: Reviews,
    private readonly memory: vscode.Memento,
  ) {
    super();
    this.own(vscode.workspace.registerFileSystemProvider(SCHEMES.proposal, this, { isCaseSensitive: true }));
    this.own(
      vscode.window.registerFileDecorationProvider({
        provideFileDecoration: ({ scheme }) =>
          scheme === SCHEMES.proposal ? new vscode.FileDecoration("✎", "Agent's proposal") : undefined,
      }),
    );
    this.own(
      vscode.workspace.onDidCloseTextDocument(({ uri }) => {
        if (this.known.delete(uri.toString())) void memory.update("proposals", [...this.known]);
      }),
    );
    this.own(
      reviews.onDidChange(() => {
        for (const { uri, isDirty } of vscode.workspace.textDocuments) {
          if (uri.scheme === SCHEMES.proposal && !isDirty) this.reload(uri).catch(() => undefined);
        }
      }),
    );
  }

  hasUnsavedEdit(pending: PendingFile): boolean {
    return this.isDirty(virtualUri("proposal", pending));
  }

  /** Brings the document up to date with the draft, unless it holds the user's typing. */
  async reload(uri: vscode.Uri): Promise<Known> {
    const earlier = this.known.get(uri.toString());
    const { review, file } = this.pendingAt(uri);
    const { after } = await this.server.request("lspAgent/preview", {
      session: review.session,
      path: file.path,
      cells: isByCell(file),
    });
    const known = this.known.get(uri.toString());
    if (known && (known !== earlier || known.text === after || this.isDirty(uri))) return known;
    this.changed.fire([{ type: vscode.FileChangeType.Changed, uri }]);
    return this.keep(uri, after);
  }

  async stat(uri: vscode.Uri): Promise<vscode.FileStat> {
    const { text, version } = await this.current(uri);
    return { type: vscode.FileType.File, ctime: 0, mtime: version, size: encoded(text).length };
  }

  async readFile(uri: vscode.Uri): Promise<Uint8Array> {
    return encoded((await this.current(uri)).text);
  }

  async writeFile(uri: vscode.Uri, content: Uint8Array): Promise<void> {
    const { review, file } = this.pendingAt(uri);
    const [before, after] = [(await this.current(uri)).text, new TextDecoder().decode(content)];
    await this.server.request("lspAgent/amend", { session: review.session, path: file.path, before, after });
    this.keep(uri, after);
  }

  watch(): vscode.Disposable {
    return new vscode.Disposable(() => undefined);
  }

  readDirectory(): [] {
    return [];
  }

  createDirectory(): void {
    // VS Code makes sure of a file's folder before it saves, and ours have none.
  }

  delete(uri: vscode.Uri): never {
    throw vscode.FileSystemError.NoPermissions(uri);
  }

  rename(uri: vscode.Uri): never {
    throw vscode.FileSystemError.NoPermissions(uri);
  }

  private async current(uri: vscode.Uri): Promise<Known> {
    return this.known.get(uri.toString()) ?? this.reload(uri);
  }

  private keep(uri: vscode.Uri, text: string): Known {
    const known = { text, version: Date.now() };
    this.known.set(uri.toString(), known);
    void this.memory.update("proposals", [...this.known]);
    return known;
  }

  private isDirty(uri: vscode.Uri): boolean {
    return vscode.workspace.textDocuments.some(
      (each) => each.isDirty && each.uri.toString() === uri.toString(),
    );
  }

  private pendingAt(uri: vscode.Uri): PendingFile {
    const [pending] = this.reviews.filesAt(uri);
    if (!pending) throw vscode.FileSystemError.FileNotFound("This proposal is not under review now.");
    return pending;
  }
}

/** A byte-order mark makes VS Code read and write UTF-8 where its settings might pick another encoding. */
function encoded(text: string): Buffer {
  const files = vscode.workspace.getConfiguration("files");
  const isByLanguage = ["encoding", "autoGuessEncoding"].some(
    (key) => files.inspect(key)?.languageIds?.length,
  );
  const isUtf8 = files.get("encoding") === "utf8" && !files.get("autoGuessEncoding") && !isByLanguage;
  return Buffer.from(isUtf8 ? text : `\ufeff${text}`);
}
