/** Keeps text from models and files inert, in each place where VS Code would interpret it. */

/** The status bar, quick picks and code lenses turn `$(name)` into an icon. */
export function withoutIcons(text: string): string {
  return text.replaceAll("$(", "$\u200b(");
}

/** Notifications turn `[label](target)` into a link, which can run a command. */
export function withoutLinks(text: string): string {
  return text.replaceAll("](", "] (");
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}
