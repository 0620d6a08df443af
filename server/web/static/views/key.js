// Renders the key view: the hot keys of one profile, their history, and the table's file
// layout.

import { buildTablePath, getJSON } from "../api.js";
import { renderShareChart } from "../charts.js";
import {
  buildViewURL,
  createElement,
  renderBadge,
  renderBar,
  renderCard,
  renderCodeBlock,
  renderKey,
  renderMetrics,
  renderTable,
  setChildren,
} from "../dom.js";
import { formatAge, formatBytes, formatCount, formatEnum, formatEstimate, formatPercent, formatQuantity } from "../format.js";

const initialKeyCount = 15;
const chartedKeyCount = 5;

export async function renderKeyView({ query, signal }) {
  const path = buildTablePath(query.get("table") ?? "");
  const key = query.getAll("key");
  const [details, { revisions }] = await Promise.all([
    getJSON(`${path}/profile`, { key }, signal),
    getJSON(`${path}/revisions`, { key, top: 20 }, signal),
  ]);
  const profile = details.profile;
  const diff = revisions.length > 1 && (await getJSON(`${path}/diff`, { key }, signal));
  return [
    createElement(
      "div.heading",
      createElement("h1", profile.table, " ", createElement("span.muted", profile.keyColumns.join(", "))),
      createElement(
        "a.button",
        { href: buildViewURL("/advice", { left: profile.table, on: profile.keyColumns.join(",") }) },
        "Advise on a join",
      ),
    ),
    renderCard(
      null,
      renderMetrics([
        ["Rows", formatCount(profile.rows)],
        ["Distinct keys", formatEstimate(profile.distinctKeys, profile.exact)],
        ["NULL", formatPercent(profile.nullFraction)],
        ["Type", profile.keyTypes.join(", ")],
        [`Revision ${profile.revision}`, formatAge(profile.age)],
        profile.parts > 1 && ["Parts", formatCount(profile.parts)],
      ]),
    ),
    renderCard("Hot keys", renderHotKeys(profile)),
    createElement(
      "div.pair",
      renderCard("Across revisions", renderTrend(revisions.toReversed(), signal)),
      diff && renderCard(`Since revision ${diff.from.revision}`, renderChanges(diff)),
    ),
    renderCard(
      "On disk",
      renderLayout(details),
      profile.findings.map((finding) =>
        createElement("div.finding", createElement("p", finding.message), finding.fix && renderCodeBlock("Fix", finding.fix)),
      ),
    ),
  ];
}

function renderHotKeys(profile) {
  const definition = `A key is hot when it repeats and holds at least ${formatPercent(profile.minShare)} of the rows.`;
  if (profile.hotKeys.length === 0) return createElement("p", `None. ${definition}`);
  const element = createElement("div");
  const scale = Math.max(...profile.hotKeys.map((hotKey) => hotKey.maxRows));
  const renderRows = (limit) =>
    setChildren(
      element,
      renderTable(
        [
          ["Key", (hotKey) => renderKey(hotKey.key)],
          [
            "Share",
            (hotKey) =>
              createElement(
                "span.measure",
                renderBar(hotKey.minRows / scale, hotKey.maxRows / scale),
                formatPercent(hotKey.share),
              ),
            "grow",
          ],
          ["Rows", (hotKey) => formatCount(hotKey.rows), "number"],
          [
            "Bounds",
            (hotKey) =>
              hotKey.minRows === hotKey.maxRows ? "exact" : `${formatCount(hotKey.minRows)} to ${formatCount(hotKey.maxRows)}`,
            "number muted wide",
          ],
        ],
        profile.hotKeys.slice(0, limit),
      ),
      createElement(
        "p.muted",
        `${definition} `,
        profile.hotKeys.length > limit &&
          createElement(
            "button.quiet",
            { type: "button", onclick: () => renderRows(Infinity) },
            `Show all ${formatCount(profile.hotKeys.length)}`,
          ),
      ),
    );
  return renderRows(initialKeyCount);
}

function renderTrend(revisions, signal) {
  if (revisions.length < 2)
    return createElement(
      "p.muted",
      "There is one revision so far. Profile the table again, or schedule it, to see its keys move.",
    );
  const getKeyId = (hotKey) => JSON.stringify(hotKey.key);
  const byPeak = revisions.flatMap((revision) => revision.hotKeys).sort((a, b) => b.share - a.share);
  const lines = [...Map.groupBy(byPeak, getKeyId).values()]
    .slice(0, chartedKeyCount)
    .map(([hotKey]) => ({
      label: hotKey.key.join(", ").slice(0, 30) || '""',
      shares: revisions.map((revision) => revision.hotKeys.find((other) => getKeyId(other) === getKeyId(hotKey))?.share ?? null),
    }));
  lines.push({ label: "NULL", dashed: true, shares: revisions.map((revision) => revision.nullFraction) });
  return [
    renderShareChart(
      revisions.map((revision) => Number(revision.revision)),
      lines,
      signal,
    ),
    createElement("p.muted", "A key's line covers the revisions in which it was hot."),
  ];
}

function renderChanges(diff) {
  const colorNameByKind = { CHANGE_KIND_BECAME_HOT: "hot", CHANGE_KIND_COOLED: "cool" };
  const formatShare = (hotKey) => (hotKey ? formatPercent(hotKey.share) : `< ${formatPercent(diff.minShare)}`);
  const [before, now] = [formatPercent(diff.from.nullFraction), formatPercent(diff.to.nullFraction)];
  return [
    diff.changes.length === 0
      ? createElement("p", "No hot key changed by more than its bounds.")
      : renderTable(
          [
            ["Key", (change) => renderKey(change.key)],
            ["Change", (change) => renderBadge(formatEnum(change.kind, "CHANGE_KIND"), colorNameByKind[change.kind])],
            ["Before", (change) => formatShare(change.from), "number"],
            ["Now", (change) => formatShare(change.to), "number"],
          ],
          diff.changes.slice(0, initialKeyCount),
        ),
    createElement(
      "p.muted",
      diff.changes.length > initialKeyCount && `And ${formatQuantity(diff.changes.length - initialKeyCount, "smaller change")}. `,
      before === now ? `NULLs stayed at ${now} of the rows.` : `NULLs went from ${before} to ${now} of the rows.`,
    ),
  ];
}

function renderLayout({ profile, layout, format, bytesPerRow, deltaVersion }) {
  const rowSizeText = `A row takes about ${formatBytes(bytesPerRow)} in Spark's memory.`;
  const formatRows = (n) => formatQuantity(n, "row");
  const distributions = [
    ["Files", layout?.files, formatBytes],
    ["Row groups", layout?.rowGroups, formatRows],
    ["Partitions", layout?.partitions, formatBytes],
  ].filter(([, distribution]) => distribution?.count > 0);
  if (distributions.length === 0)
    return createElement("p.muted", `These rows were streamed or counted on Spark, so their files are unknown. ${rowSizeText}`);
  return [
    createElement(
      "p.muted",
      createElement("code", profile.source),
      ` ${format}${deltaVersion ? `, version ${deltaVersion}` : ""}. ${rowSizeText}`,
    ),
    renderTable(
      [
        ["Unit", ([name]) => name],
        ["Count", ([, distribution]) => formatCount(distribution.count), "number"],
        ...[
          ["Smallest", "min"],
          ["Median", "median"],
          ["Largest", "max"],
        ].map(([heading, field]) => [heading, ([, distribution, formatValue]) => formatValue(distribution[field]), "number"]),
      ],
      distributions,
    ),
  ];
}
