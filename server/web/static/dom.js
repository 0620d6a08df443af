// This module creates DOM elements. Strings are inserted as text nodes, and are never parsed
// as HTML.

/**
 * Creates an element from `selector`, a tag name with optional classes such as "a.button",
 * and appends `children`. If the first child is a plain object, it specifies the attributes,
 * and each key that starts with "on" adds an event listener.
 */
export function createElement(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  if (children[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(children.shift())) {
      if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
      else if (name === "style") Object.assign(element.style, value);
      else if (value !== false && value !== undefined && value !== null) element.setAttribute(name, value === true ? "" : value);
    }
  }
  return setChildren(element, ...children);
}

/**
 * Replaces the children of `element` with the flattened `children`, omitting falsy values
 * other than 0, and returns `element`.
 */
export function setChildren(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const renderCard = (title, ...children) => createElement("section.card", title && createElement("h2", title), children);

export const renderBadge = (text, colorName = "plain", title = undefined) =>
  createElement(`span.badge.${colorName}`, { title }, text);

export const renderError = (error) => createElement("p.problem", { role: "alert" }, error.message);

/**
 * Renders `pairs`, an array of [label, value], as a description list. Falsy entries are
 * omitted.
 */
export const renderMetrics = (pairs) =>
  createElement(
    "dl.figures",
    pairs.filter(Boolean).map(([label, value]) => createElement("div", createElement("dt", label), createElement("dd", value))),
  );

/**
 * Renders `rows` as a table. Each element of `columns` is [heading, row => cell, CSS
 * classes]. The class "number" right-aligns a column, and "wide" hides it in a narrow
 * viewport.
 */
export function renderTable(columns, rows) {
  const buildSelector = (tag, classes) => [tag, ...(classes?.split(" ") ?? [])].join(".");
  return createElement(
    "div.scroll",
    { tabindex: 0 },
    createElement(
      "table",
      createElement(
        "thead",
        createElement(
          "tr",
          columns.map(([heading, , classes]) => createElement(buildSelector("th", classes), { scope: "col" }, heading)),
        ),
      ),
      createElement(
        "tbody",
        rows.map((row) =>
          createElement(
            "tr",
            columns.map(([, renderCell, classes]) => createElement(buildSelector("td", classes), renderCell(row))),
          ),
        ),
      ),
    ),
  );
}

/**
 * Renders a bar that is opaque up to the fraction `lowerBound`, and translucent from
 * `lowerBound` to `upperBound`. `colorName` is the CSS class of its color.
 */
export function renderBar(lowerBound, upperBound = lowerBound, colorName = "hot") {
  const buildWidthStyle = (fraction) => ({ style: { width: `${100 * Math.min(fraction || 0, 1)}%` } });
  return createElement(
    `span.bar.${colorName}`,
    { "aria-hidden": "true" },
    createElement("span.lower-bound", buildWidthStyle(lowerBound)),
    createElement("span.uncertainty", buildWidthStyle(upperBound - lowerBound)),
  );
}

/**
 * Renders `values`, the column values of one key. A value is quoted if it is empty or has
 * leading or trailing whitespace.
 */
export const renderKey = (values) =>
  createElement(
    "span.key",
    values.map((value) =>
      createElement(
        "code",
        { title: value.slice(0, 500) },
        value === value.trim() && value ? value.slice(0, 200) : JSON.stringify(value.slice(0, 200)),
      ),
    ),
  );

export function renderCodeBlock(title, text) {
  const block = createElement("pre", { tabindex: 0 }, createElement("code", text));
  const button = createElement("button.quiet", { type: "button", "aria-label": `Copy ${title}`, onclick: copyText }, "Copy");
  async function copyText() {
    try {
      await navigator.clipboard.writeText(text);
      button.textContent = "Copied";
    } catch {
      // The Clipboard API is unavailable over plain HTTP, so select the text for manual
      // copying.
      getSelection().selectAllChildren(block);
      button.textContent = "Selected: press Ctrl+C";
    }
  }
  return createElement("figure.code", createElement("figcaption", title, button), block);
}

export const buildViewURL = (path, query) => `#${path}?${encodeQuery(query)}`;

/** Converts the object `query` to URLSearchParams. An array value becomes a repeated parameter. */
export const encodeQuery = (query = {}) =>
  new URLSearchParams(Object.entries(query).flatMap(([name, value]) => [value].flat().map((item) => [name, item])));
