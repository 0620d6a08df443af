// This module polls one job, and renders its progress bar and then its error, JoinReport or
// ProfileResponse.

import { getJSON, isJobActive, postJSON } from "../api.js";
import {
  buildViewURL,
  createElement,
  renderBadge,
  renderBar,
  renderError,
  renderKey,
  renderMetrics,
  renderTable,
  setChildren,
} from "../dom.js";
import { formatCount, formatEnum, formatPercent, formatQuantity } from "../format.js";

const colorNameByState = {
  JOB_STATE_SUCCEEDED: "cool",
  JOB_STATE_FAILED: "hot",
  JOB_STATE_INTERRUPTED: "warm",
  JOB_STATE_RUNNING: "warm",
};

export const renderStateBadge = (job) => renderBadge(formatEnum(job.state, "JOB_STATE"), colorNameByState[job.state]);

export function renderProgress(job) {
  const { stage = "waiting", done, total } = job.progress ?? {};
  return createElement(
    "span.measure",
    createElement("progress", { "aria-label": stage, ...(total > 0 && { value: done, max: total }) }),
    stage,
  );
}

export const cancelJob = (job) => postJSON(`jobs/${encodeURIComponent(job.id)}:cancel`, {});

/**
 * Polls `job` until it finishes or `signal` is aborted, and renders its progress and then
 * its result into `element`.
 */
export async function watchJob(job, element, signal) {
  const status = createElement("span");
  const failure = createElement("div");
  const onclick = () => cancelJob(job).catch((error) => setChildren(failure, renderError(error)));
  setChildren(
    element,
    createElement("p.live", status, createElement("button.quiet", { type: "button", onclick }, "Cancel")),
    failure,
  );
  do {
    setChildren(status, renderProgress(job));
    job = await getJSON(`jobs/${encodeURIComponent(job.id)}`, { wait: "0.3s" }, signal);
  } while (isJobActive(job));
  setChildren(
    element,
    job.error
      ? [createElement("p", renderStateBadge(job)), renderError(job.error)]
      : job.kind === "join"
        ? renderJoinReport(job.result)
        : renderProfileResult(job.result),
  );
}

const formatSeconds = (duration) => `${parseFloat(duration).toFixed(2)} s`;

const renderJoinReport = (report) =>
  createElement(
    "div.report",
    createElement(
      "p.lead",
      renderBadge("Verified", "cool"),
      ` ${formatQuantity(report.rows, "row")} in `,
      createElement("code", report.out),
    ),
    renderMetrics([
      ["Checksum", createElement("code", report.checksum)],
      ["Strategy", report.plan.strategy],
      ["Engine", report.engine],
      ["Join", formatSeconds(report.joinTime)],
      ["Verification", formatSeconds(report.verifyTime)],
    ]),
    [...report.advice.warnings, ...report.warnings].map((text) => createElement("p.note", text)),
    report.spread.length > 0 &&
      renderTable(
        [
          ["Salted key", (key) => renderKey(key.key)],
          ["Rows", (key) => formatCount(key.rows), "number"],
          ["Salts used", (key) => `${formatCount(key.saltsUsed)} of ${formatCount(key.salts)}`, "number"],
          [
            "In its fullest salt",
            (key) =>
              createElement(
                "span.measure",
                renderBar(key.largestSaltRows / key.rows, undefined, "cool"),
                formatPercent(key.largestSaltRows / key.rows || 0),
              ),
          ],
        ],
        report.spread.slice(0, 10),
      ),
  );

const renderProfileResult = (reply) => [
  createElement("p", `${formatQuantity(reply.filesRead, "file")} read. ${reply.notes.join(" ")}`),
  createElement(
    "ul",
    reply.profiles.map((profile) =>
      createElement(
        "li",
        createElement(
          "a",
          { href: buildViewURL("/key", { table: profile.table, key: profile.keyColumns }) },
          `${profile.table} ${profile.keyColumns.join(", ")}`,
        ),
        `: ${formatQuantity(profile.rows, "row")}`,
      ),
    ),
  ),
];
