// This module renders a control that accepts files, by drag and drop or from a file dialog.

import { createElement } from "./dom.js";

/** Returns the files of `entry`, a dropped file or directory, and of its subdirectories. */
async function listFiles(entry) {
  if (entry.isFile) return [await new Promise((resolve, reject) => entry.file(resolve, reject))];
  const reader = entry.createReader();
  const files = [];
  for (;;) {
    const children = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (children.length === 0) return files;
    for (const child of children) files.push(...(await listFiles(child)));
  }
}

/**
 * Renders a drop zone with the texts `title` and `hint`, which calls `onFiles` with an array of
 * files. Aborting `signal` removes the drag listeners.
 */
export function renderFileDrop(title, hint, onFiles, signal) {
  const input = createElement("input", { type: "file", multiple: true, onchange: handleSelection });
  const zone = createElement("label.drop", input, createElement("strong", title), createElement("span.muted", hint));

  function handleSelection() {
    const files = [...input.files];
    input.value = ""; // so that choosing the same file again is a change
    onFiles(files);
  }

  async function handleDrop({ items }) {
    const fileItems = [...items].filter((item) => item.kind === "file");
    const lists = fileItems.map((item) => (item.webkitGetAsEntry()?.isDirectory ? listFiles(item.webkitGetAsEntry()) : [item.getAsFile()]));
    const files = (await Promise.all(lists)).flat();
    if (files.length > 0) onFiles(files);
  }

  // Handle drops anywhere in the window, because the browser would otherwise navigate to the file.
  for (const type of ["dragover", "dragleave", "drop"]) {
    addEventListener(
      type,
      (event) => {
        event.preventDefault();
        zone.classList.toggle("over", type === "dragover");
        if (type === "drop") handleDrop(event.dataTransfer);
      },
      { signal },
    );
  }
  return zone;
}
