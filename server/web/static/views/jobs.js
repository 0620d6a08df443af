// This module renders the /job view and the /jobs view, which reloads the job and schedule
// lists every pollMilliseconds.

import { getJSON, isJobActive, postJSON } from "../api.js";
import { buildViewURL, createElement, renderBadge, renderCard, renderError, renderTable, setChildren } from "../dom.js";
import { formatTimestamp } from "../format.js";
import { cancelJob, renderProgress, renderStateBadge, watchJob } from "./job.js";

const pollMilliseconds = 1000;

export function renderScheduleBadge({ paused, status }) {
  if (status.running) return renderBadge("Running", "warm");
  if (status.lastError) return renderBadge("Failing", "hot", status.lastError.message);
  return paused ? renderBadge("Paused") : renderBadge("On time", "cool", `Next ${formatTimestamp(status.nextRunTime)}`);
}

export async function renderJobView({ query, signal }) {
  const job = await getJSON(`jobs/${encodeURIComponent(query.get("id"))}`, {}, signal);
  const element = renderCard(null);
  watchJob(job, element, signal).catch((error) => setChildren(element, renderError(error)));
  return [createElement("h1", job.title), element];
}

export async function renderJobsView({ signal }) {
  const lists = createElement("div");
  const actionError = createElement("div");
  const pollError = createElement("div");

  // renderActionButton returns a button with the text label that calls runAction. loadLists
  // uses id to restore keyboard focus after each render.
  const renderActionButton = (label, id, runAction) =>
    createElement(
      "button.quiet",
      {
        type: "button",
        id,
        onclick: () =>
          runAction().then(
            () => setChildren(actionError) && loadLists(),
            (error) => setChildren(actionError, renderError(error)),
          ),
      },
      label,
    );

  const jobColumns = [
    ["Job", (job) => createElement("a", { id: `job-${job.id}`, href: buildViewURL("/job", { id: job.id }) }, job.title)],
    ["State", renderStateBadge],
    ["Progress", (job) => (isJobActive(job) ? renderProgress(job) : createElement("span.reason", job.error?.message))],
    ["Created by", (job) => (job.schedule ? `schedule ${job.schedule}` : job.creator), "number wide"],
    ["Created", (job) => formatTimestamp(job.createTime), "number wide"],
    ["Action", (job) => isJobActive(job) && renderActionButton("Cancel", `cancel-${job.id}`, () => cancelJob(job)), "number"],
  ];
  const scheduleColumns = [
    [
      "Schedule",
      (schedule) => [createElement("strong", schedule.name), createElement("div.reason", schedule.status.lastError?.message)],
      "grow",
    ],
    ["State", renderScheduleBadge],
    ["Runs", (schedule) => [createElement("code", schedule.cron), ` ${schedule.timeZone}`], "number wide"],
    ["Last good run", (schedule) => formatTimestamp(schedule.status.lastSuccessTime), "number wide"],
    ["Next", (schedule) => (schedule.paused ? "–" : formatTimestamp(schedule.status.nextRunTime)), "number wide"],
    [
      "Action",
      (schedule) =>
        renderActionButton("Run now", `run-${schedule.name}`, () =>
          postJSON(`schedules/${encodeURIComponent(schedule.name)}:run`, {}),
        ),
      "number",
    ],
  ];

  async function loadLists() {
    const [{ jobs }, { schedules }] = await Promise.all([getJSON("jobs", {}, signal), getJSON("schedules", {}, signal)]);
    const next = createElement(
      "div",
      renderCard(
        "Jobs",
        jobs.length
          ? renderTable(jobColumns, jobs)
          : createElement("p.muted", "None yet. Joins, and profiles of files that the server reads itself, appear here."),
      ),
      renderCard(
        "Schedules",
        schedules.length
          ? renderTable(scheduleColumns, schedules)
          : createElement(
              "p.muted",
              "None yet. A schedule keeps a profile fresh; make one with ",
              createElement("code", "unskew schedule"),
              ".",
            ),
      ),
    );
    if (next.isEqualNode(lists.firstChild)) return;
    const focusedId = document.activeElement.id;
    setChildren(lists, next);
    if (focusedId) document.getElementById(focusedId)?.focus({ preventScroll: true });
  }

  await loadLists();
  const timer = setInterval(
    () =>
      loadLists().then(
        () => setChildren(pollError),
        (error) => setChildren(pollError, renderError(error)),
      ),
    pollMilliseconds,
  );
  signal.addEventListener("abort", () => clearInterval(timer));
  return [createElement("h1", "Jobs and schedules"), pollError, actionError, lists];
}
