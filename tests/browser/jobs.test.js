import assert from "node:assert/strict";

import { api, berth, click, confirm, pageTest, row, see, until } from "./harness.js";

const source = (name, { word = "one", group = "", task = "" } = {}) => `job "${name}" {
  group "app" {
    ${group}
    task "main" {
      driver = "raw_exec"
      ${task}
      config {
        command = "/bin/sh"
        args    = ["-c", "echo ${word}; exec sleep 3600"]
      }
    }
  }
}`;
const canaries = 'update {\n canary = 1\n min_healthy_time = "100ms"\n}';
const submit = (text, ...flags) => berth(["job", "run", "-detach", ...flags, "-"], text);
const deployed = (job, version, status) =>
  until(`${status} deployment`, async () => {
    const deployments = await api(`/v1/job/${job}/deployments`);
    return deployments.some((one) => one.JobVersion === version && one.Status === status);
  });

pageTest("the editor marks errors at their line, plans and runs", async (page) => {
  await page.goto("/ui/jobs/run");
  const editor = page.getByLabel("Job file");
  for (const [fault, line, words] of [
    [{ group: "cont = 2" }, 3, 'did you mean "count"'],
    [{ task: "resources { memory = 1 }" }, 6, "memory"],
  ]) {
    await editor.fill(source("typed", fault));
    await click(page, "button", "Plan");
    await see(page.getByRole("alert"), words);
    assert.equal(await page.locator(".mark").getAttribute("data-line"), String(line));
  }

  await editor.fill(source("typed", { group: "count = 2" }));
  await click(page, "link", "Overview");
  await page.goBack();
  await click(page, "button", "Plan");
  await see(page, "2 to start");
  assert.deepEqual(await api("/v1/jobs?prefix=typed"), []);
  await confirm(page, "Run");
  await see(row(page, "raw_exec"), "2 running");
  assert.match(page.url(), /\/ui\/jobs\/typed@default$/);
});

pageTest("an edit keeps the job's variables, and is refused if the job has changed", async (page) => {
  const text = `variable "word" {}\n${source("edited", { word: "${var.word}" })}`;
  submit(text, "-var=word=first");
  await page.goto("/ui/jobs/edited/definition");
  assert.equal(await page.getByLabel("Job file").inputValue(), text);
  await click(page, "button", "Plan");
  await see(page, "Nothing differs");

  await page.getByRole("textbox", { name: "Variables" }).fill('word = "second"');
  await click(page, "button", "Plan");
  await see(page.locator("ins"), "echo second");
  submit(text, "-var=word=third");
  await click(page, "button", "Run");
  await click(page.getByRole("dialog"), "button", "Run");
  await page.getByRole("dialog").getByRole("alert").waitFor();
  assert.equal((await api("/v1/job/edited")).Version, 1);
});

pageTest("a deployment is promoted, another failed, and the job reverted", async (page) => {
  submit(source("rolled", { group: canaries }));
  await deployed("rolled", 0, "successful");
  await page.goto("/ui/jobs/rolled@default");
  await see(page, "1 running");

  submit(source("rolled", { group: canaries, word: "two" }));
  await see(page.getByRole("article", { name: "Deployment" }), "1 healthy");
  await confirm(page, "Promote");
  await deployed("rolled", 1, "successful");
  submit(source("rolled", { group: canaries, word: "three" }));
  await see(page, "version 2");
  await confirm(page, "Fail");
  await deployed("rolled", 2, "failed");

  await click(page, "link", "Versions");
  const second = page.getByRole("article", { name: "Version 1" });
  await see(second.locator("del"), "echo one");
  await see(second.locator("ins"), "echo two");
  await confirm(page, "Revert", second);
  await see(page.getByRole("article", { name: "Version 3" }).locator("ins"), "echo two");
});

pageTest("a job is scaled, stopped, started and purged, each only after asking", async (page) => {
  submit(source("short", { group: 'update { min_healthy_time = "100ms" }' }));
  await deployed("short", 0, "successful");
  await page.goto("/ui/jobs/short@default");
  await click(page, "button", "Stop");
  await click(page, "button", "Cancel");
  await click(page, "button", "Scale");
  await page.getByLabel("Count").fill("3");
  await page.keyboard.press("Enter");
  await see(page, "3 running");
  assert.equal((await api("/v1/job/short")).Stop, false);

  await confirm(page, "Stop");
  await see(page, "3 complete");
  await confirm(page, "Start");
  await see(page, "3 running");
  await confirm(page, "Stop");
  await confirm(page, "Purge");
  await page.waitForURL("**/ui/jobs");
  assert.deepEqual(await api("/v1/jobs?prefix=short"), []);
});

pageTest("the overview explains what is stuck, for as long as it is", async (page) => {
  await page.goto("/ui/");
  await see(page, "Memory given out");
  submit(source("greedy", { task: "resources { memory = 900000 }" }));
  const card = page.getByRole("article").filter({ hasText: "job greedy" }).first();
  await see(card, /memory/);
  await click(card.locator("header"), "link", "job greedy");
  await page.getByRole("heading", { name: "greedy" }).waitFor();
  await see(page.locator(".why"), /memory/);
  berth(["job", "stop", "-detach", "greedy"]);
  await page.locator(".why").waitFor({ state: "detached" });
});

pageTest("the list of jobs marks one that is stuck", async (page) => {
  await page.goto("/ui/jobs?q=hungry");
  submit(source("hungry", { task: "resources { memory = 900000 }" }));
  const mark = page.getByRole("row").filter({ hasText: "hungry" }).getByText("stuck");
  await mark.waitFor();
  berth(["job", "stop", "-detach", "hungry"]);
  await mark.waitFor({ state: "detached" });
});
