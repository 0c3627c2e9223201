// The cluster has 20,000 allocations, of the jobs big0 to big3.
import assert from "node:assert/strict";

import { api, click, pageTest, row, see } from "./harness.js";

pageTest("no page loads or draws more than a small part of 20,000 allocations", async (page) => {
  const sizes = [];
  page.on("response", (response) => {
    if (response.url().includes("/v1/"))
      sizes.push(
        response.body().then(
          (body) => body.length,
          () => 0,
        ),
      );
  });
  const [node] = await api("/v1/nodes");
  for (const [path, text] of [
    ["/ui/", "20,000"],
    ["/ui/jobs", "5,000 starting"],
    ["/ui/jobs/big0@default", "Page 1"],
    [`/ui/clients/${node.ID}`, "Page 1"],
    ["/ui/allocations", "Page 1"],
  ]) {
    await page.goto(path);
    await see(page, text);
    assert((await page.locator("*").count()) < 2000, path);
    for (const size of await Promise.all(sizes.splice(0))) assert(size < 500_000, `${path} loads ${size} bytes`);
  }

  const first = await page.locator("tbody .id").first().textContent();
  await click(page, "button", "Next");
  await see(page, "Page 2");
  await page.locator("tbody .id").first().waitFor();
  assert.equal(await row(page, first).count(), 0);
  await page.getByLabel("Filter allocations").fill("big1.app[4321]");
  await row(page, "big1.app[4321]").waitFor();
  assert.equal(await page.locator("tbody tr").count(), 1);
});
