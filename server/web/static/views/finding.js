// Renders one finding of a diagnosis: its cause, its task times, its hot keys and its fix.

import { renderBarChart } from "../charts.js";
import { createElement, renderBar, renderCodeBlock, renderKey, renderTable } from "../dom.js";
import { formatBytes, formatCount, formatEnum, formatPercent, formatQuantity, formatSeconds } from "../format.js";

export function renderFinding(finding, signal) {
  const { advice } = finding;
  const isChecked = finding.cause !== "CAUSE_UNSPECIFIED";
  const fix = advice?.summary ?? finding.remedy;
  return createElement(
    `section.card.verdict.${isChecked ? "hot" : "warm"}`,
    createElement("h2", isChecked ? formatEnum(finding.cause, "CAUSE") : "Not checked"),
    createElement("p.lead", finding.summary),
    createElement("p", finding.details.join(" ")),
    finding.callSite && createElement("p.muted", `From ${finding.callSite}`),
    createElement("div.pair", finding.tasks && renderTasks(finding.tasks, signal), renderHotKeys(finding)),
    [...finding.notes, ...(advice?.notes ?? []), ...(advice?.warnings ?? [])].map((text) => createElement("p.note", text)),
    fix && createElement("p", createElement("strong", "Fix: "), fix),
    renderCode(finding),
  );
}

function renderTasks(tasks, signal) {
  const title = `Run times of ${formatQuantity(tasks.count, "task")}, in seconds, shortest first`;
  return createElement(
    "figure",
    createElement("figcaption", title),
    renderBarChart(tasks.seconds, Math.max(...tasks.seconds, 0.001), { description: title, x: "Rank", y: "Seconds" }, "hot", signal),
    renderTable(
      [
        ["Task", ([label]) => label, "muted"],
        ["Time", ([, task]) => formatSeconds(task.seconds), "number"],
        ["Rows read", ([, task]) => formatCount(task.rows), "number"],
        ["Bytes read", ([, task]) => formatBytes(task.bytes), "number"],
      ],
      [
        ["Median", tasks.median],
        ["Slowest", tasks.slowest],
      ],
    ),
  );
}

function renderHotKeys({ keyColumns, hotKeys, nullRows, rows, filter }) {
  const keys = hotKeys.slice(0, 5).map((key) => ({ label: renderKey(key.key), rows: key.rows }));
  if (Number(nullRows) > 0) keys.push({ label: "NULL", rows: nullRows });
  keys.sort((a, b) => b.rows - a.rows);
  const renderShare = (key) => createElement("span.measure", renderBar(key.rows / rows), formatPercent(key.rows / rows));
  return (
    keys.length > 0 &&
    createElement(
      "figure",
      createElement("figcaption", filter ? `Hot keys where ${filter}` : "Hot keys"),
      renderTable(
        [
          [keyColumns.join(", "), (key) => key.label],
          ["Rows", (key) => formatCount(key.rows), "number"],
          ["Share", renderShare, "grow"],
        ],
        keys,
      ),
    )
  );
}

function renderCode(finding) {
  const { advice } = finding;
  const isPlainJoin = advice?.plan?.strategy === "plain" && !advice.plan.repartition;
  const settings = Object.entries({ ...finding.settings, ...advice?.settings }).map(([name, value]) => `${name}=${value}`);
  return [
    ["Spark settings", settings.join("\n")],
    ["Spark SQL", !isPlainJoin && advice?.sparkSql],
    ["PySpark", !isPlainJoin && (advice?.pyspark ?? finding.remedyCode)],
    ["To name the hot keys, run this where the tables can be read", finding.nextCommand],
    ["To name the hot keys in PySpark", finding.nextPython],
  ].map(([title, code]) => code && renderCodeBlock(title, code));
}
