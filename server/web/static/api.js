// This module sends REST API requests, with the bearer token from sessionStorage.

import { encodeQuery } from "./dom.js";

const tokenKey = "unskew.token";

export const hasToken = () => sessionStorage.getItem(tokenKey) !== null;
export const setToken = (token) => sessionStorage.setItem(tokenKey, token);

/** Returns the option names in the ErrorInfo detail of `body`, a JSON error response. */
function parseErrorOptions(body) {
  const info = body.details?.find((detail) => detail.domain === "unskew");
  return info?.metadata?.options?.split(",") ?? [];
}

/**
 * Fetches `v1/${path}` with the fetch `options`, and returns the parsed JSON response. On an
 * HTTP error, throws an Error with the `status` code and the API `options` that the error
 * refers to. The URL is relative, so that it also resolves under a reverse proxy's path
 * prefix.
 */
async function sendRequest(path, options) {
  const headers = { ...options.headers, ...(hasToken() && { Authorization: `Bearer ${sessionStorage.getItem(tokenKey)}` }) };
  const response = await fetch(`v1/${path}`, { ...options, headers }).catch((error) => {
    throw error.name === "AbortError" ? error : new Error("The server cannot be reached.");
  });
  const body = await response.json().catch(() => ({ message: `The server returned ${response.status} ${response.statusText}.` }));
  if (!response.ok) throw Object.assign(new Error(body.message), { status: response.status, options: parseErrorOptions(body) });
  return body;
}

export const getJSON = (path, query, signal) => sendRequest(`${path}?${encodeQuery(query)}`, { signal });

export const postJSON = (path, body, signal) =>
  sendRequest(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body), signal });

export const buildTablePath = (table) => `tables/${encodeURIComponent(table)}`;

/**
 * Uploads `file` and profiles it as `table`, with the URL parameters in `query`. The server
 * detects the format from the file's first bytes.
 */
export const uploadFile = (table, file, query) =>
  sendRequest(`${buildTablePath(table)}:upload?${encodeQuery(query)}`, {
    method: "POST",
    headers: { "Content-Type": "application/octet-stream" },
    body: file,
  });

/** Uploads `files`, the parts of one event log, and returns its diagnosis under the options in `query`. */
export function uploadEventLog(files, query, signal) {
  const form = new FormData();
  for (const file of files) form.append("log", file);
  return sendRequest(`applications:upload?${encodeQuery(query)}`, { method: "POST", body: files.length === 1 ? files[0] : form, signal });
}

export const isJobActive = (job) => job.state === "JOB_STATE_QUEUED" || job.state === "JOB_STATE_RUNNING";
