// Renders the drag-and-drop upload control, which uploads files and profiles their columns.

import { uploadFile } from "../api.js";
import { createElement, renderError, setChildren } from "../dom.js";
import { renderFileDrop } from "../file_drop.js";
import { formatQuantity } from "../format.js";

const extensions = /(\.(csv|tsv|txt|jsonl|ndjson|json|parquet|snappy|arrow|feather|gz|zst))+$/i;

/**
 * Renders the drop zone. `tableExists(name)` returns whether a table name is in use, and
 * `onUploaded` is called after each successful upload. Aborting `signal` removes the drag
 * listeners.
 */
export function renderDropZone({ tableExists, onUploaded, signal }) {
  const log = createElement("div", { "aria-live": "polite" });
  const zone = renderFileDrop("Drop a CSV or Parquet file", "or choose one. Each column is profiled.", handleFiles, signal);

  async function handleFiles(files) {
    for (const file of files) {
      const table = file.name.replace(extensions, "") || file.name;
      const statusLine = log.appendChild(createElement("div.upload"));
      if (!tableExists(table)) {
        await profileFile(table, file, statusLine);
        continue;
      }
      setChildren(
        statusLine,
        createElement(
          "p",
          `There is a table called ${table} already. `,
          createElement(
            "button.quiet",
            { type: "button", onclick: () => profileFile(table, file, statusLine) },
            `Replace its rows with ${file.name}`,
          ),
        ),
      );
    }
  }

  async function profileFile(table, file, statusLine) {
    setChildren(statusLine, createElement("p", `Reading ${file.name} `, createElement("progress")));
    try {
      let notKeptNote;
      const reply = await uploadFile(table, file, { keep: true }).catch((error) => {
        if (!error.options?.includes("data_root")) throw error;
        notKeptNote = "The file was not kept, so it can be advised on but not joined: the server has no --data-root.";
        return uploadFile(table, file, {});
      });
      const summary = `${file.name}: ${formatQuantity(reply.profiles[0].rows, "row")}, ${formatQuantity(reply.profiles.length, "column")} profiled.`;
      setChildren(statusLine, createElement("p", [summary, ...reply.notes, notKeptNote].join(" ")));
      await onUploaded();
    } catch (error) {
      setChildren(statusLine, renderError({ message: `${file.name}: ${error.message}` }));
    }
  }

  return [zone, log];
}
