import type { Disposable } from "vscode";

/** A part whose listeners and other resources end with it. */
export class Owner implements Disposable {
  private readonly owned: Disposable[] = [];

  protected own<T extends Disposable>(resource: T): T {
    this.owned.push(resource);
    return resource;
  }

  dispose(): void {
    for (const resource of this.owned.splice(0)) resource.dispose();
  }
}
