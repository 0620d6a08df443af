// This module renders the view that location.hash selects, on page load and on each
// hashchange event.

import { renderError, setChildren } from "./dom.js";
import { renderAdviceView } from "./views/advice.js";
import { renderDiagnoseView } from "./views/diagnose.js";
import { renderJobView, renderJobsView } from "./views/jobs.js";
import { renderKeyView } from "./views/key.js";
import { renderTablesView } from "./views/tables.js";
import { renderTokenForm } from "./views/token.js";

// routes maps a URL path to its view function and the href of its navigation tab. A view
// function receives {query, signal, refresh} and returns its elements. signal is aborted on
// navigation.
const routes = {
  "/": [renderTablesView, "#/"],
  "/key": [renderKeyView, "#/"],
  "/diagnose": [renderDiagnoseView, "#/diagnose"],
  "/advice": [renderAdviceView, "#/advice"],
  "/jobs": [renderJobsView, "#/jobs"],
  "/job": [renderJobView, "#/jobs"],
};

const main = document.querySelector("main");
let controller = new AbortController();

async function renderRoute() {
  controller.abort();
  controller = new AbortController();
  const { signal } = controller;
  const url = new URL(location.hash.slice(1) || "/", "view:/");
  const [renderView, tab] = Object.hasOwn(routes, url.pathname) ? routes[url.pathname] : routes["/"];
  for (const a of document.querySelectorAll("nav a")) a.ariaCurrent = a.getAttribute("href") === tab ? "page" : null;

  main.ariaBusy = "true";
  const content = await renderView({ query: url.searchParams, signal, refresh: renderRoute }).catch((error) =>
    error.status === 401 ? renderTokenForm(renderRoute) : renderError(error),
  );
  if (signal.aborted) return;
  setChildren(main, content);
  main.ariaBusy = null;
  document.title = `${main.querySelector("h1")?.textContent ?? "Error"} · unskew`;
  (main.querySelector("[type=password]") ?? main).focus({ preventScroll: true });
  scrollTo(0, 0);
}

addEventListener("hashchange", renderRoute);
renderRoute();
