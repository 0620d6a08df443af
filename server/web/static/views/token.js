// This module renders the form that prompts for a bearer token after an HTTP 401 response.

import { hasToken, setToken } from "../api.js";
import { createElement, renderError } from "../dom.js";

export function renderTokenForm(retryView) {
  const input = createElement("input", { type: "password", name: "token", required: true, autocomplete: "off" });
  function submitToken(event) {
    event.preventDefault();
    setToken(input.value.replace(/[^!-~]/g, "")); // strip characters that are invalid in a bearer token header
    retryView();
  }
  return createElement(
    "form.card.narrow",
    { onsubmit: submitToken },
    createElement("h1", "This server requires a token"),
    createElement(
      "p.muted",
      "Hot keys are customers' ids. Whoever runs the server can give you a token. This tab keeps it until it is closed.",
    ),
    hasToken() && renderError({ message: "That token was not accepted." }),
    createElement("label", "Token", input),
    createElement("button", "Continue"),
  );
}
