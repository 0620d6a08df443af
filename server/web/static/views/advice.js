// Renders the advice view: the verdict and evidence for a join, and a form that runs the join.

import { getJSON, postJSON } from "../api.js";
import { renderBarChart } from "../charts.js";
import {
  createElement,
  renderBadge,
  renderCard,
  renderCodeBlock,
  renderError,
  renderKey,
  renderMetrics,
  renderTable,
  setChildren,
} from "../dom.js";
import { formatAge, formatBytes, formatCount, formatEnum, formatEstimate, formatPercent, formatQuantity } from "../format.js";
import { watchJob } from "./job.js";
import { buildJoinRequest, renderJoinForm } from "./join_form.js";

const colorNameByVerdict = { VERDICT_EXPLOSION: "hot", VERDICT_NO_ACTION: "cool", VERDICT_AQE: "cool" };

export async function renderAdviceView({ query, signal, refresh }) {
  const { profiles } = await getJSON("profiles", {}, signal);
  const result = createElement("div", { "aria-live": "polite" });

  function navigateToRequest(fields) {
    if (location.hash === `#/advice?${fields}`) refresh();
    else location.hash = `/advice?${fields}`;
  }

  async function loadAdvice() {
    setChildren(result, renderCard(null, createElement("p", "Working out what Spark will do ", createElement("progress"))));
    const request = buildJoinRequest(query);
    const advice = await postJSON("joins:advise", request, signal);
    setChildren(
      result,
      renderVerdict(advice, request),
      renderPartitionSizes(advice, signal),
      createElement("div.pair", renderDecisionPath(advice), renderInputStats(advice)),
      renderHotKeys(advice),
      renderGeneratedCode(advice),
      renderRunForm(advice, request, signal),
    );
  }

  if (["left", "right", "on"].every((name) => query.get(name)))
    loadAdvice().catch((error) => setChildren(result, renderError(error)));
  else
    setChildren(
      result,
      createElement(
        "p.muted",
        "Pick two tables and their key. A table is a name from the Tables view, or a path under the server's data root.",
      ),
    );
  return [createElement("h1", "Advice"), renderJoinForm(query, profiles, navigateToRequest), result];
}

function renderVerdict(advice, { strategy }) {
  const { min, max } = advice.outputRows;
  return createElement(
    `section.card.verdict.${colorNameByVerdict[advice.verdict] ?? "warm"}`,
    createElement("h2", formatEnum(`VERDICT_${advice.headline}`, "VERDICT")),
    createElement("p.lead", advice.summary),
    strategy &&
      strategy !== "auto" &&
      createElement("p.muted", `The figures and code below are for the strategy that you chose, ${strategy}.`),
    renderMetrics([
      ["Output rows", formatEstimate(advice.outputRows.estimate, min === max)],
      min !== max && ["Hard bounds", `${formatCount(min)} to ${formatCount(max)}`],
      ["Heaviest task, plain", formatQuantity(advice.heaviestTaskRows.before, "row")],
      ["With the plan", advice.partitionRows.after.length ? formatQuantity(advice.heaviestTaskRows.after, "row") : "No shuffle"],
    ]),
    [...advice.warnings, ...advice.notes].map((text) => createElement("p.note", text)),
  );
}

function renderPartitionSizes(advice, signal) {
  const [before, after] = [advice.partitionRows.before.map(Number), advice.partitionRows.after.map(Number)];
  const maximum = [...before, ...after].reduce((x, y) => Math.max(x, y), 1);
  const describeChart = (rows) => ({ description: `Rows in each of ${rows.length} shuffle partitions`, x: "Partition", y: "Rows" });
  const renderFigure = (title, rows, colorName) =>
    createElement(
      "figure",
      createElement("figcaption", title),
      rows.length
        ? renderBarChart(rows, maximum, describeChart(rows), colorName, signal)
        : createElement("p.empty", "Nothing is shuffled, so no task gets more than its share."),
    );
  return renderCard(
    "Rows in each shuffle partition",
    createElement("div.pair", renderFigure("The plain join", before, "hot"), renderFigure("With the plan", after, "cool")),
    createElement("p.muted", advice.planSummary),
  );
}

const renderDecisionPath = (advice) =>
  renderCard(
    "How it was decided",
    createElement(
      "ol.path",
      advice.steps.map((step) =>
        createElement(
          step.applies ? "li.applies" : "li",
          createElement("strong", `${formatEnum(step.verdict, "VERDICT")}? ${step.applies ? "Yes." : "No."} `),
          step.reason,
        ),
      ),
    ),
  );

function renderInputStats(advice) {
  const statistics = [
    ["Rows", (input) => formatCount(input.rows)],
    ["In memory", (input) => formatBytes(input.bytes)],
    ["Distinct keys", (input) => formatEstimate(input.distinctKeys, input.exactKeys)],
    ["NULL keys", (input) => formatCount(input.nullRows)],
    ["Unique", (input) => input.unique],
    ["Hottest to typical key", (input) => `${formatCount(Math.round(input.skewRatio))} : 1`],
    ["Unmatched keys", (input) => formatPercent(input.unmatchedKeyShare)],
    [
      "Profile",
      (input) => [
        input.revision === "0" ? "made now" : `revision ${input.revision}, ${formatAge(input.age)} `,
        input.stale && renderBadge("Stale", "warm"),
      ],
    ],
  ];
  return renderCard(
    "The two sides",
    renderTable(
      [
        ["Fact", ([name]) => name, "muted"],
        ...advice.inputs.map((input) => [input.name, ([, formatStatistic]) => formatStatistic(input), "number"]),
      ],
      statistics,
    ),
  );
}

function renderHotKeys(advice) {
  const [title, list] = advice.explodingKeys.length
    ? ["Keys that repeat on both sides", advice.explodingKeys]
    : ["Hot keys", advice.hotKeys];
  return (
    list.length > 0 &&
    renderCard(
      title,
      renderTable(
        [
          ["Key", (key) => [renderKey(key.key), " ", key.placeholder && renderBadge("Likely a placeholder", "warm")]],
          [advice.inputs[0].name, (key) => formatCount(key.leftRows), "number"],
          [advice.inputs[1].name, (key) => formatCount(key.rightRows), "number"],
          ["Output rows", (key) => formatCount(key.outputRows), "number"],
          ["Strategy", (key) => (key.salts ? formatQuantity(key.salts, "salt") : key.split ? "Split off" : "–"), "number wide"],
        ],
        list.slice(0, 10),
      ),
    )
  );
}

function renderGeneratedCode(advice) {
  const settings = Object.entries(advice.settings)
    .map(([name, value]) => `${name}=${value}`)
    .join("\n");
  return renderCard(
    "Code",
    settings && renderCodeBlock("Spark settings", settings),
    renderCodeBlock("Spark SQL", advice.sparkSql),
    renderCodeBlock("PySpark", advice.pyspark),
  );
}

function renderRunForm(advice, join, signal) {
  const progress = createElement("div");
  const renderCheckbox = (label, name) => createElement("label.check", createElement("input", { type: "checkbox", name }), label);
  async function submitJoin(event) {
    event.preventDefault();
    const fields = new FormData(event.target);
    event.submitter.disabled = true;
    try {
      const request = {
        join,
        out: fields.get("out"),
        overwrite: fields.has("overwrite"),
        allowExplosion: fields.has("allowExplosion"),
      };
      await watchJob(await postJSON("joins:run", request, signal), progress, signal);
    } catch (error) {
      setChildren(progress, renderError(error));
    }
    event.submitter.disabled = false;
  }
  const name = advice.inputs.map((input) => input.name.replace(/[^\p{L}\p{N}_-]+/gu, "_")).join("_");
  return renderCard(
    "Run it and verify",
    createElement(
      "p.muted",
      "The server runs this plan, and keeps the output only if its row count and checksum are the plain join's.",
    ),
    createElement(
      "form.run",
      { onsubmit: submitJoin },
      createElement(
        "label",
        "Output file, under the data root",
        createElement("input", { name: "out", required: true, value: `${name}.parquet` }),
      ),
      createElement("button", "Run the join"),
      renderCheckbox("Replace the file", "overwrite"),
      advice.verdict === "VERDICT_EXPLOSION" && renderCheckbox("Run despite the explosion", "allowExplosion"),
    ),
    progress,
  );
}
