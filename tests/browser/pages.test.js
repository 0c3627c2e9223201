import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

import { api, berth, click, confirm, hostile, pageTest, row, running, see, seeAsText, until } from "./harness.js";

// The job prints its meta, and then copies the file local/in to its log.
const name = `${hostile}?#%41@x`;
const script = `echo "$NOMAD_META_note"; echo "$NOMAD_META_note" > local/page.html; touch local/in; exec tail -f local/in`;
await api("/v1/namespace/lab", { Name: "lab" });
await api("/v1/jobs", {
  Job: {
    ID: name,
    Namespace: "lab",
    Meta: { note: hostile },
    UI: { Description: hostile, Links: [{ Label: "trap", URL: "javascript:window.hacked=1" }] },
    TaskGroups: [
      {
        Name: "app",
        Services: [{ Name: "shop", Provider: "nomad", Tags: [hostile] }],
        Tasks: [{ Name: "main", Driver: "raw_exec", Config: { command: "/bin/sh", args: ["-c", script] } }],
      },
    ],
  },
});
const alloc = await running(name, "lab");
const jobPath = `/ui/jobs/${encodeURIComponent(name)}@lab`;
const allocPath = `/ui/allocations/${alloc.ID}`;

pageTest("names, meta, tags, files and events stay text", async (page) => {
  await page.goto("/ui/jobs");
  await seeAsText(page);
  await click(page, "link", name);
  await seeAsText(page, page.getByRole("region", { name: "Meta" }));
  await see(page, "trap: javascript:");
  assert.equal(await page.getByRole("link", { name: "trap" }).count(), 0);

  await page.goto(`${allocPath}/fs`);
  for (const entry of ["main/", "local/", "page.html"]) await click(page, "link", entry);
  await seeAsText(page, page.locator("pre"));
  const [download] = await Promise.all([page.waitForEvent("download"), click(page, "button", "Download")]);
  assert.equal(readFileSync(await download.path(), "utf8"), `${hostile}\n`);

  await page.goto("/ui/services");
  await click(page, "link", "shop");
  await seeAsText(page, row(page, alloc.ID.slice(0, 8)).locator(".tag"));

  const task = { Name: "main", Driver: "raw_exec", Config: { command: hostile } };
  await api("/v1/jobs", { Job: { ID: "broken", Type: "batch", TaskGroups: [{ Name: "app", Tasks: [task] }] } });
  await page.goto("/ui/jobs/broken");
  await seeAsText(page, page.locator(".why"));
  await click(page, "link", "broken.app[0]");
  await seeAsText(page, page.getByRole("region", { name: "Task main" }));
  berth(["job", "stop", "-purge", "-detach", "broken"]);
});

pageTest("the browser itself refuses markup and other hosts' scripts", async (page) => {
  const policy = (await page.goto("/")).headers()["content-security-policy"];
  assert.match(policy, /default-src 'none'.*frame-ancestors 'none'.*script-src 'self';/);
  assert.match(page.url(), /\/ui\/$/);
  const other = await page.context().newPage();
  await other.goto("/ui/");
  await assert.rejects(
    other.evaluate(() => (document.body.innerHTML = "<b>")),
    /TrustedHTML/,
  );
});

pageTest("a terminal reaches the task, and the log follows what it writes", async (page) => {
  await page.goto(`${allocPath}/logs`);
  await seeAsText(page, page.getByRole("log"));
  const shell = await page.context().newPage();
  await shell.goto(`${allocPath}/terminal`);
  await click(shell, "button", "Connect");
  await see(shell.locator(".xterm-rows"), /[#$]/);
  await shell.keyboard.type("echo héllo $((6 * 7)) | tee -a local/in; exit 3\n");
  await see(shell.locator(".xterm-rows"), "héllo 42");
  await see(shell, "ended with code 3");
  await see(page.getByRole("log"), "héllo 42");
});

pageTest("an allocation shows its use of memory, and restarts", async (page) => {
  await page.goto(allocPath);
  await see(page.getByRole("figure").filter({ hasText: "Memory of main" }), /[1-9][\d.]* [KM]iB of 300 MiB/);
  await confirm(page, "Restart");
  await see(page, "1 restart");
});

pageTest("search works from the keyboard", async (page) => {
  await page.goto("/ui/");
  await see(page, "Memory given out");
  for (const [key, text, path] of [
    ["/", "onerror", jobPath],
    ["Control+k", alloc.ID.slice(0, 7), allocPath],
    ["/", "serve", "/ui/servers"],
  ]) {
    await page.keyboard.press(key);
    await page.getByRole("combobox", { name: "Search" }).fill(text);
    await page.keyboard.press("Enter");
    await page.waitForURL((url) => url.pathname === path);
    await page.getByRole("dialog").waitFor({ state: "detached" });
  }
  await see(row(page, "s1"), "leader");
  await page.goBack();
  await see(page, alloc.ID);
});

pageTest("the namespace and the filters are in the link", async (page) => {
  await page.goto("/ui/allocations");
  await page.getByLabel("Namespace").selectOption("lab");
  await page.getByLabel("Filter allocations").fill('(no\\ "such');
  await see(page, "No allocation matches");
  await page.getByLabel("Filter allocations").fill("?#%41@X.app[0]");
  await seeAsText(page);
  const link = page.url();
  await page.getByLabel("Namespace").selectOption("default");
  await see(page, "No allocation matches");
  await page.goto(link);
  await seeAsText(page);
  assert.equal(await page.getByLabel("Filter allocations").inputValue(), "?#%41@X.app[0]");
});

pageTest("a variable is made, hidden, edited and deleted", async (page) => {
  await page.goto("/ui/variables/new");
  await page.getByLabel("Path").fill("shop/db");
  await page.getByLabel("Key").fill("password");
  await page.getByLabel("Value").fill(hostile);
  await click(page, "button", "Save");
  await see(row(page, "password"), "••••");
  assert(!(await page.content()).includes("onerror"));
  await click(page, "button", "Show values");
  await seeAsText(page);

  await click(page, "button", "Edit");
  await page.getByLabel("Value").fill("mine");
  await api("/v1/var/shop/db", { Items: { password: "theirs" } });
  await click(page, "button", "Save");
  await see(page, "has changed since you began");
  assert.equal((await api("/v1/var/shop/db")).Items.password, "theirs");
  await click(page, "button", "Cancel");
  await confirm(page, "Delete");
  await see(page, "No variables");
});

pageTest("what is missing or out of reach is said, and the page catches up", async (page) => {
  for (const [path, words] of [
    ["/ui/jobs/absent@default", /not found.*absent/],
    ["/ui/no/such/page", "There is no such page"],
    ["/ui/jobs/%ff", "This page cannot be shown"],
    [`${allocPath}/fs?path=/main/secrets`, "Not allowed"],
    ["/ui/variables", "No variables"],
  ]) {
    await page.goto(path);
    await see(page, words);
  }
  await page.context().setOffline(true);
  await api("/v1/var/first", { Items: { key: "value" } });
  await see(page, "The agent does not answer");
  await api("/v1/var/second", { Items: { key: "value" } });
  await page.context().setOffline(false);
  await row(page, "second").waitFor();
  assert.equal(await page.getByRole("alert").count(), 0);
});

pageTest(
  "every page fits a phone, and the theme can be chosen",
  async (page) => {
    const lists = ["", "jobs", "jobs/run", "deployments", "allocations", "storage", "services", "variables", "clients"];
    const details = [jobPath, `${jobPath}/versions`, allocPath, `/ui/clients/${alloc.NodeID}/details`];
    for (const path of [...lists.map((list) => `/ui/${list}`), ...details]) {
      await page.goto(path);
      await until(`content on ${path}`, () =>
        page.evaluate(() => document.querySelector("main .card") && !document.querySelector(".loading")),
      );
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 375, path);
    }
    const brightness = () => page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)));
    assert((await brightness()) < 50);
    await page.getByLabel("Theme").selectOption("light");
    await page.reload();
    await until("light page", async () => (await brightness()) > 200);
  },
  { viewport: { width: 375, height: 700 }, colorScheme: "dark" },
);

pageTest("a node shows how full it is, and is drained", async (page) => {
  await page.goto("/ui/clients");
  await page.getByRole("link", { name: /^c1: ready, 1 allocation/ }).click();
  await see(page, "300 MiB of 195 GiB");
  await confirm(page, "Drain");
  await see(row(page, alloc.ID.slice(0, 8)), "complete");
  await confirm(page, "Make eligible");
  await running(name, "lab");
});
