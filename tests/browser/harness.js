// Chromium against the agent in NOMAD_ADDR. tests/cluster/scenarios/browser.py starts that, and runs each test file.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { chromium } from "playwright-core";

export const address = process.env.NOMAD_ADDR;
assert(address, "run these through tests/cluster/run");
const patienceMs = 30_000;

/** Markup that would show itself, or run, if it were ever taken for more than text. */
export const hostile = "<img/src=x/onerror=window.hacked=1><b>&amp;";

const executablePath = process.env.PATH.split(path.delimiter)
  .map((directory) => path.join(directory, "chromium"))
  .find(existsSync);
assert(executablePath, "chromium is not on the PATH");
export const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--no-proxy-server"] });

export function berth(words, input = "") {
  return execFileSync(process.env.BERTH, words, { input, encoding: "utf8" });
}

export async function api(target, body, method = body ? "PUT" : "GET") {
  const headers = { "X-Nomad-Token": process.env.NOMAD_TOKEN ?? "" };
  const response = await fetch(address + target, { method, headers, body: JSON.stringify(body) });
  const text = await response.text();
  assert(response.ok, `${target}: ${response.status} ${text}`);
  return JSON.parse(text || "null");
}

export async function until(what, probe) {
  for (const deadline = Date.now() + patienceMs; Date.now() < deadline;) {
    const answer = await probe();
    if (answer) return answer;
    await new Promise((resolve) => setTimeout(resolve, 100));
  }
  assert.fail(`no ${what}`);
}

export function running(job, namespace = "default") {
  const target = `/v1/job/${encodeURIComponent(job)}/allocations?namespace=${namespace}`;
  const runs = (alloc) => alloc.ClientStatus === "running" && alloc.DesiredStatus === "run";
  return until(`running allocation of ${job}`, async () => (await api(target)).find(runs));
}

/** With BERTH_UI_DIR, the assets of `node build.mjs --out DIR` stand in for their namesakes in the agent. */
async function serveOwnBundle(context, directory) {
  const entries = readFileSync(path.join(directory, "index.html"), "utf8").match(/assets\/[^"]+/g);
  await context.route(`${address}/ui/assets/*`, (route) => {
    const asked = `assets/${path.basename(route.request().url())}`;
    const own = entries.find((entry) => entry.split("-")[0] === asked.split("-")[0]) ?? asked;
    return route.fulfill({ path: path.join(directory, own) });
  });
}

/** A page with nothing remembered, and the list of what has gone wrong in it. */
export async function newPage(options = {}) {
  const context = await browser.newContext({ baseURL: address, viewport: { width: 1280, height: 800 }, ...options });
  context.setDefaultTimeout(patienceMs);
  if (process.env.BERTH_UI_DIR) await serveOwnBundle(context, process.env.BERTH_UI_DIR);
  const page = await context.newPage();
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("console", (message) => {
    const isRefusedRequest = /^(Failed to load|WebSocket connection)/.test(message.text());
    if (message.type() === "error" && !isRefusedRequest) faults.push(message.text());
  });
  page.on("request", (request) => {
    if (new URL(request.url()).origin !== address) faults.push(`a request to ${request.url()}`);
  });
  return { page, faults };
}

let unfinished = 0;

/** Also fails on an uncaught error, a breach of the Content-Security-Policy, or a request to another host. */
export function pageTest(name, body, options) {
  unfinished++;
  test(name, async () => {
    const { page, faults } = await newPage(options);
    try {
      await body(page);
      assert.deepEqual(faults, []);
    } catch (error) {
      await page.screenshot({ path: `${name.replace(/\W+/g, "-")}.png`, fullPage: true });
      throw error;
    } finally {
      await page.context().close();
      // Node.js 18 runs a file's after() hook only once nothing keeps the process alive.
      if (--unfinished === 0) await browser.close();
    }
  });
}

export function see(scope, text) {
  return scope.getByText(text).first().waitFor();
}

export function row(page, text) {
  return page.getByRole("row").filter({ hasText: text });
}

export function click(scope, role, name) {
  return scope.getByRole(role, { name, exact: true }).click();
}

/** Presses a button, and then its namesake in the dialog that asks. */
export async function confirm(page, label, scope = page) {
  await click(scope, "button", label);
  await click(page.getByRole("dialog"), "button", label);
  await page.getByRole("dialog").waitFor({ state: "detached" });
}

/** The hostile text is on the page, and has become no element. */
export async function seeAsText(page, scope = page.getByRole("main")) {
  await see(scope, hostile);
  assert.equal(await page.locator("img, b").count(), 0);
  assert.equal(await page.evaluate(() => window.hacked), undefined);
}
