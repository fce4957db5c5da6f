/** What waits to go with the next message: a terminal's output, and images. */
import * as path from "node:path";
import * as vscode from "vscode";
import { reportFailure } from "../notifications";
import { Owner } from "../owner";
import type { Attached, ImageSource } from "../protocol";
import type { Connection } from "../server/connection";
import type { AttachmentChip } from "./messages";

const IMAGE_ENDINGS = ["png", "jpg", "jpeg", "gif", "webp"];

export class Attachments extends Owner {
  private waiting: { attached: Attached; chip: AttachmentChip }[] = [];
  private loading = Promise.resolve();
  private readonly changed = this.own(new vscode.EventEmitter<void>());
  readonly onDidChange = this.changed.event;

  constructor(private readonly server: Connection) {
    super();
  }

  get chips(): AttachmentChip[] {
    return this.waiting.map(({ chip }) => chip);
  }

  /** With an image that was pasted just before the message was sent. */
  async all(): Promise<Attached[]> {
    await this.loading;
    return this.waiting.map(({ attached }) => attached);
  }

  add(attached: Attached, chip: AttachmentChip = { name: attached.name }): void {
    const others = this.waiting.filter(
      (each) => each.attached.text !== attached.text || each.attached.image !== attached.image,
    );
    this.waiting = [...others, { attached, chip }];
    this.changed.fire();
  }

  /** The server checks each, in turn. One that it refuses is reported, and keeps out no other. */
  addImages(sources: ImageSource[]): void {
    for (const source of sources)
      this.loading = this.loading.then(() => this.load(source)).catch(reportFailure);
  }

  addImageFiles(files: readonly vscode.Uri[]): void {
    this.addImages(files.map(asSource));
  }

  async pickImageFiles(): Promise<void> {
    const files = await vscode.window.showOpenDialog({
      title: "Attach Image",
      openLabel: "Attach",
      canSelectMany: true,
      defaultUri: vscode.workspace.workspaceFolders?.[0]?.uri,
      filters: { Images: IMAGE_ENDINGS },
    });
    this.addImageFiles(files ?? []);
  }

  removeAt(index: number): void {
    this.waiting.splice(index, 1);
    this.changed.fire();
  }

  remove(sent: Attached[]): void {
    this.waiting = this.waiting.filter(({ attached }) => !sent.includes(attached));
    this.changed.fire();
  }

  private async load(source: ImageSource): Promise<void> {
    const { name, mediaType, data, detail } = await this.server.request("lspAgent/loadImage", source);
    this.add({ name, text: "", image: data }, { name, detail, image: `data:${mediaType};base64,${data}` });
  }
}

/** A drag from a remote window's explorer names the file as the window does. To us it is a local one. */
function asSource(uri: vscode.Uri): ImageSource {
  const file = uri.scheme === "vscode-remote" ? vscode.Uri.file(uri.path) : uri;
  return { name: path.posix.basename(uri.path), uri: file.toString() };
}
