// Renders the tables view: a searchable list of all profiled keys, by descending skew.

import { getJSON } from "../api.js";
import { buildViewURL, createElement, renderBadge, renderBar, renderCard, renderTable, setChildren } from "../dom.js";
import { formatAge, formatCount, formatEstimate, formatPercent, formatQuantity } from "../format.js";
import { renderScheduleBadge } from "./jobs.js";
import { renderDropZone } from "./upload.js";

const pageSize = 100;

export async function renderTablesView({ query, signal }) {
  let profiles, schedules;
  let visibleCount = pageSize;
  const heading = createElement("div");
  const list = createElement("div");
  const search = createElement("input", {
    type: "search",
    placeholder: "Search tables and keys",
    "aria-label": "Search tables and keys",
    value: query.get("q"),
  });
  search.addEventListener("input", () => {
    history.replaceState(null, "", search.value ? buildViewURL("/", { q: search.value }) : "#/");
    visibleCount = pageSize;
    renderProfileList();
  });

  async function loadProfiles() {
    const replies = await Promise.all([getJSON("profiles", {}, signal), getJSON("schedules", {}, signal)]);
    profiles = replies[0].profiles;
    schedules = Map.groupBy(replies[1].schedules, (schedule) => schedule.profile.table);
    setChildren(heading, profiles.length ? createElement("div.heading", createElement("h1", "Tables"), search) : renderWelcome());
    renderProfileList();
  }

  function findSchedule(profile) {
    const isSameKey = (key) => key.columns.join().toLowerCase() === profile.keyColumns.join().toLowerCase();
    return schedules.get(profile.table)?.find(({ profile: { keys } }) => keys.length === 0 || keys.some(isSameKey));
  }

  function renderProfileList() {
    const terms = search.value.toLowerCase().split(/\s+/);
    const matches = profiles.filter((profile) =>
      terms.every((term) => `${profile.table} ${profile.keyColumns}`.toLowerCase().includes(term)),
    );
    const showMoreRows = () => {
      visibleCount += 5 * pageSize;
      renderProfileList();
      list.querySelectorAll("tbody a")[visibleCount - 5 * pageSize].focus();
    };
    setChildren(
      list,
      profiles.length > 0 &&
        renderCard(
          null,
          matches.length > 0 &&
            renderTable(
              [
                [
                  "Table and key",
                  (profile) =>
                    createElement(
                      "span",
                      createElement(
                        "a",
                        { href: buildViewURL("/key", { table: profile.table, key: profile.keyColumns }) },
                        createElement("strong", profile.table),
                        " ",
                        profile.keyColumns.join(", "),
                      ),
                      profile.obsolete && [" ", renderBadge("Obsolete", "warm")],
                    ),
                ],
                [
                  "Largest key",
                  (profile) =>
                    createElement(
                      "span.measure",
                      renderBar(profile.topShare),
                      profile.topShare ? formatPercent(profile.topShare) : "–",
                    ),
                ],
                ["NULL", (profile) => formatPercent(profile.nullFraction), "number"],
                ["Distinct", (profile) => formatEstimate(profile.distinctKeys, profile.exact), "number wide"],
                ["Rows", (profile) => formatCount(profile.rows), "number wide"],
                ["Profiled", (profile) => formatAge(profile.age), "wide"],
                [
                  "Schedule",
                  (profile) => (findSchedule(profile) ? renderScheduleBadge(findSchedule(profile)) : renderBadge("None")),
                  "wide",
                ],
              ],
              matches.slice(0, visibleCount),
            ),
          createElement(
            "p.muted",
            { role: "status" },
            matches.length ? `${formatQuantity(matches.length, "key")}, worst first. ` : "Nothing matches. ",
            matches.length > visibleCount && createElement("button.quiet", { type: "button", onclick: showMoreRows }, "Show more"),
          ),
        ),
    );
  }

  await loadProfiles();
  return [
    heading,
    renderDropZone({
      tableExists: (name) => profiles.some((profile) => profile.table === name),
      onUploaded: loadProfiles,
      signal,
    }),
    list,
  ];
}

const renderWelcome = () =>
  createElement(
    "div.welcome",
    createElement("h1", "See the skew in your joins"),
    createElement(
      "p.lead",
      "When one key holds most of a table's rows, one Spark task gets them all and the rest of the cluster waits.",
    ),
    createElement(
      "ol.steps",
      createElement(
        "li",
        createElement("strong", "Profile a table"),
        "Drop a file below, or run ",
        createElement("code", "unskew profile"),
        " with ",
        createElement("code", "--server"),
        ". Its hot keys and NULLs appear here.",
      ),
      createElement(
        "li",
        createElement("strong", "Get advice"),
        "Pick two tables. unskew works out what Spark will do with the join, and the cheapest fix.",
      ),
      createElement(
        "li",
        createElement("strong", "Prove it"),
        "Run the rewritten join. Its output is kept only if it has the same rows as the plain one.",
      ),
    ),
  );
