// This module formats counts, percentages, byte sizes, times and enum values for display.
// The API encodes 64-bit integers as JSON strings, so a count can be a string.

const integerFormat = new Intl.NumberFormat("en");
const compactFormat = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const percentFormat = new Intl.NumberFormat("en", { style: "percent", maximumSignificantDigits: 3 });
const relativeTimeFormat = new Intl.RelativeTimeFormat("en", { style: "short" });

export const formatCount = (n) => integerFormat.format(BigInt(n));
export const formatEstimate = (n, exact) => (exact ? "" : "≈ ") + formatCount(n);
export const formatCompact = (n) => compactFormat.format(Number(n));
export const formatPercent = (share) => percentFormat.format(share);
export const formatQuantity = (n, noun) => `${formatCount(n)} ${noun}${Number(n) === 1 ? "" : "s"}`;

export function formatBytes(n) {
  const power = Math.min(Math.floor(Math.log2(Math.max(n, 1)) / 10), 5);
  return `${Number((n / 1024 ** power).toPrecision(3))} ${["B", "KiB", "MiB", "GiB", "TiB", "PiB"][power]}`;
}

function formatRelativeTime(seconds) {
  const [unit, size] =
    [
      ["day", 86400],
      ["hour", 3600],
      ["minute", 60],
    ].find(([, size]) => Math.abs(seconds) >= size) ?? [];
  if (!unit) return seconds > 1 ? "within a minute" : "just now";
  return relativeTimeFormat.format(Math.round(seconds / size), unit);
}

/** Formats `duration`, a protobuf duration such as "90s", as a relative time in the past. */
export const formatAge = (duration) => formatRelativeTime(-parseFloat(duration ?? 0));
export const formatTimestamp = (timestamp) =>
  timestamp ? formatRelativeTime((Date.parse(timestamp) - Date.now()) / 1000) : "never";

/**
 * Formats the enum value `name` without `prefix`: VERDICT_SPLIT_NULLS becomes "Split NULLs".
 */
export function formatEnum(name, prefix) {
  const text = name
    .slice(prefix.length + 1)
    .toLowerCase()
    .replaceAll("_", " ")
    .replace("null", "NULL")
    .replace("aqe", "AQE");
  return text[0].toUpperCase() + text.slice(1);
}

/** Formats `seconds` in the largest of seconds, minutes and hours that keeps it above 1. */
export function formatSeconds(seconds) {
  const [unit, size] = seconds >= 3600 ? ["h", 3600] : seconds >= 60 ? ["min", 60] : ["s", 1];
  return `${Number((seconds / size).toPrecision(3))} ${unit}`;
}
