/** Takes the images that are pasted into the panel or dropped on it. */
import { MAX_IMAGE_BYTES } from "../src/protocol";
import { post } from "./host";

// The explorer puts only the first file in the standard list.
const URI_LISTS = ["application/vnd.code.uri-list", "text/uri-list"];

let reading = Promise.resolve();

/** Resolves once all that was pasted or dropped so far has gone to the extension. */
export function imagesRead(): Promise<void> {
  return reading;
}

export function watchForImages(): void {
  document.addEventListener("paste", (event) => {
    const { files, types } = event.clipboardData ?? new DataTransfer();
    // An office program adds a picture of the text that was copied.
    if (files.length === 0 || (types.includes("text/plain") && types.includes("text/html"))) return;
    event.preventDefault();
    attachFiles(Array.from(files));
  });
  // These must not reach VS Code's own listeners on the window, which would take the drag to open the file.
  for (const type of ["dragenter", "dragover", "drop"] as const) {
    document.addEventListener(type, (event) => {
      const dragged = event.dataTransfer;
      if (!dragged?.types.some((each) => each === "Files" || URI_LISTS.includes(each))) return;
      event.preventDefault();
      event.stopPropagation();
      document.body.classList.toggle("dropping", type !== "drop");
      if (type === "drop") attachDropped(dragged);
    });
  }
  document.addEventListener("dragleave", () => document.body.classList.remove("dropping"));
}

function attachDropped(dropped: DataTransfer): void {
  const list = URI_LISTS.map((type) => dropped.getData(type)).find(Boolean) ?? "";
  const uris = list.split(/\r?\n/).filter((line) => line && !line.startsWith("#"));
  if (dropped.files.length > 0) attachFiles(Array.from(dropped.files));
  else post({ type: "attachUris", uris });
}

function attachFiles(files: File[]): void {
  for (const file of files) {
    reading = reading.then(async () => {
      const data = file.size > MAX_IMAGE_BYTES ? "" : await base64Of(file);
      post({ type: "attachImage", source: { name: file.name, size: file.size, data } });
    });
  }
}

/** Empty for what cannot be read, such as a folder. The server then says that it is no image. */
function base64Of(file: File): Promise<string> {
  return new Promise((resolve) => {
    const reader = new FileReader();
    reader.onloadend = () =>
      resolve(typeof reader.result === "string" ? (reader.result.split(";base64,")[1] ?? "") : "");
    reader.readAsDataURL(file);
  });
}
