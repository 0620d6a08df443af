// Renders the join request form. Its field values are stored in the URL query, which
// buildJoinRequest converts to an API request.

import { createElement } from "../dom.js";

export function buildJoinRequest(query) {
  const getField = (name) => query.get(name)?.trim() ?? "";
  const buildInput = (name) => ({ table: query.get(name), scale: Number(getField(`${name}Scale`) || 1) });
  const settings = getField("conf")
    .split("\n")
    .filter((line) => line.trim())
    .map((line) => {
      const [, name, value] = line.match(/^\s*([^=\s]+)\s*[=\s]\s*(\S.*?)\s*$/) ?? [];
      if (!name) throw new Error(`Write each Spark setting as name=value, not "${line}".`);
      return [name, value];
    });
  return {
    left: buildInput("left"),
    right: buildInput("right"),
    on: getField("on")
      .split(",")
      .map((pair) => pair.trim()),
    type: getField("type"),
    strategy: getField("strategy"),
    then: getField("then"),
    broadcastLimit: getField("broadcastLimit"),
    keyType: getField("keyType") ? `KEY_TYPE_${getField("keyType").toUpperCase()}` : undefined,
    nullSafe: query.has("nullSafe"),
    serverless: query.has("serverless"),
    conf: Object.fromEntries(settings),
  };
}

/**
 * Renders the join form, with initial values from `query` and table and key suggestions from
 * `profiles`. On submit, calls `onRequest` with the non-empty fields.
 */
export function renderJoinForm(query, profiles, onRequest) {
  const renderInput = (label, name, attributes) =>
    createElement("label", label, createElement("input", { name, value: query.get(name), autocomplete: "off", ...attributes }));
  const renderCheckbox = (label, name) =>
    createElement("label.check", createElement("input", { type: "checkbox", name, checked: query.has(name) }), label);
  const renderSelect = (label, name, options, defaultLabel) =>
    createElement(
      "label",
      label,
      createElement(
        "select",
        { name },
        createElement("option", { value: "" }, defaultLabel),
        options.map((value) => createElement("option", { selected: query.get(name) === value }, value)),
      ),
    );
  const renderScaleInput = (name) =>
    renderInput(`Scale the ${name} side by`, `${name}Scale`, { type: "number", min: 0.001, step: "any", placeholder: "1" });

  const profilesByTable = Map.groupBy(profiles, (profile) => profile.table);
  const keySuggestions = createElement("datalist", { id: "keys" });
  const settings = ["conf", "strategy", "then", "broadcastLimit", "keyType", "leftScale", "rightScale", "nullSafe", "serverless"];
  const form = createElement(
    "form.card",
    { onsubmit: submitRequest, onchange: suggestKeys },
    createElement(
      "div.fields",
      renderInput("Left table", "left", { list: "tables", required: true }),
      renderInput("Right table", "right", { list: "tables", required: true }),
      renderInput("On", "on", { list: "keys", required: true, placeholder: "column, or left=right" }),
      renderSelect("Join type", "type", ["left", "right", "full", "semi", "anti"], "inner"),
      createElement("button", "Advise"),
    ),
    createElement(
      "details",
      { open: settings.some((name) => query.has(name)) },
      createElement("summary", "Spark settings and what-ifs"),
      createElement(
        "div.fields",
        renderSelect("Strategy", "strategy", ["plain", "broadcast", "split-nulls", "split-hot-keys", "salt"], "auto"),
        renderSelect("Then, on the same key", "then", ["group-by", "window", "join"], "nothing"),
        renderInput("Broadcast at most", "broadcastLimit", { placeholder: "200MB" }),
        renderSelect("Compare keys as", "keyType", ["int", "string"], "their own types"),
        renderScaleInput("left"),
        renderScaleInput("right"),
      ),
      createElement(
        "label",
        "Settings, one on each line",
        createElement(
          "textarea",
          { name: "conf", rows: 2, spellcheck: "false", placeholder: "spark.sql.shuffle.partitions=400" },
          query.get("conf"),
        ),
      ),
      renderCheckbox("Null-safe (<=>)", "nullSafe"),
      renderCheckbox("Serverless: settings cannot be changed", "serverless"),
    ),
    createElement(
      "datalist",
      { id: "tables" },
      [...profilesByTable.keys()].sort().map((value) => createElement("option", { value })),
    ),
    keySuggestions,
  );

  // suggestKeys fills keySuggestions with the keys that are profiled in both selected tables,
  // and sets an empty "on" field to the first suggestion.
  function suggestKeys() {
    const [left, right] = ["left", "right"].map((side) =>
      (profilesByTable.get(form.elements[side].value) ?? []).map((profile) => profile.keyColumns.join(",")),
    );
    const commonKeys = left.filter((key) => right.includes(key));
    keySuggestions.replaceChildren(...commonKeys.map((value) => createElement("option", { value })));
    form.elements.on.value ||= commonKeys[0] ?? "";
  }

  function submitRequest(event) {
    event.preventDefault();
    onRequest(new URLSearchParams([...new FormData(form)].filter(([, value]) => value)));
  }

  suggestKeys();
  return form;
}
