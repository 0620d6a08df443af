// Renders the diagnose view: a drop zone and a form for an event log, and the log's findings.

import { postJSON, uploadEventLog } from "../api.js";
import { buildViewURL, createElement, renderBadge, renderCard, renderError, renderMetrics, renderTable, setChildren } from "../dom.js";
import { renderFileDrop } from "../file_drop.js";
import { formatBytes, formatCount, formatSeconds, formatTimestamp } from "../format.js";
import { renderFinding } from "./finding.js";
import { renderTokenForm } from "./token.js";

export async function renderDiagnoseView({ query, signal, refresh }) {
  const result = createElement("div", { "aria-live": "polite" });
  const renderField = (label, name, attributes) =>
    createElement("label", label, createElement("input", { name, value: query.get(name), ...attributes }));
  const form = createElement(
    "form.fields",
    { onsubmit: submitForm },
    renderField("Or a log under the data root", "log", { placeholder: "logs/app-0042" }),
    renderField("Shortest slow task, in seconds", "minSeconds", { type: "number", min: 0, step: "any", placeholder: "5" }),
    renderField("If the tables have moved", "mapPath", { placeholder: "hdfs://prod/lake=lake" }),
    createElement("button", "Diagnose"),
  );
  let droppedFiles = [];
  let latestRequest = 0;

  function readOptions() {
    const { minSeconds, mapPath } = form.elements;
    return { ...(minSeconds.value && { minDuration: `${minSeconds.value}s` }), ...(mapPath.value && { mapPath: [mapPath.value] }) };
  }

  async function showDiagnosis(reply, isUpload) {
    const request = ++latestRequest;
    setChildren(result, renderCard(null, createElement("p", "Reading the log and its tables ", createElement("progress"))));
    const content = await reply.then(
      (diagnosis) => renderDiagnosis(diagnosis, isUpload, signal),
      (error) => (error.status === 401 ? renderTokenForm(refresh) : renderError(error)),
    );
    if (request === latestRequest) setChildren(result, content);
  }

  function diagnoseFiles(files) {
    droppedFiles = files;
    form.elements.log.value = "";
    showDiagnosis(uploadEventLog(files, readOptions(), signal), true);
  }

  function submitForm(event) {
    event.preventDefault();
    if (!form.elements.log.value && droppedFiles.length > 0) return diagnoseFiles(droppedFiles);
    const url = buildViewURL("/diagnose", Object.fromEntries(new FormData(form)));
    if (location.hash === url) refresh();
    else location.hash = url;
  }

  if (query.get("log")) showDiagnosis(postJSON("applications:diagnose", { log: query.get("log"), ...readOptions() }, signal), false);
  return [
    createElement("h1", "Diagnose"),
    renderFileDrop("Drop a Spark event log", "or choose its file, its parts or a zip. Nothing is stored.", diagnoseFiles, signal),
    renderCard(null, form),
    result,
  ];
}

function renderDiagnosis(diagnosis, isUpload, signal) {
  const notes = diagnosis.notes.map((text) => createElement("p.note", text));
  if (diagnosis.applications.length > 0) return renderCard(diagnosis.summary, renderApplications(diagnosis.applications, isUpload), notes);
  const omittedCount = diagnosis.findingCount - diagnosis.findings.length;
  return [
    renderCard(
      [diagnosis.applicationName, " ", !diagnosis.complete && renderBadge("Incomplete", "warm")],
      diagnosis.findings.length === 0 && createElement("p.lead", diagnosis.summary),
      renderMetrics([
        ["Spark", diagnosis.sparkVersion],
        ["Duration", formatSeconds(diagnosis.durationSeconds)],
        ["Stages", formatCount(diagnosis.stageCount)],
        ["Tasks", formatCount(diagnosis.taskCount)],
        ["Findings", formatCount(diagnosis.findingCount)],
      ]),
      notes,
    ),
    [...diagnosis.findings, ...diagnosis.unchecked].map((finding) => renderFinding(finding, signal)),
    omittedCount > 0 && createElement("p.muted", `The ${omittedCount} smaller findings are not shown.`),
  ];
}

const renderApplications = (applications, isUpload) =>
  renderTable(
    [
      ["Log", ({ log }) => (isUpload ? log : createElement("a", { href: buildViewURL("/diagnose", { log }) }, log.split("/").at(-1)))],
      ["Name", (application) => application.name],
      ["Started", (application) => formatTimestamp(application.startTime), "wide"],
      ["Size", (application) => formatBytes(application.bytes), "number"],
    ],
    applications,
  );
