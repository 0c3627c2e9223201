// The volume "data" is mounted on c1, whose first two attaches failed. c2 has the plugin too.
import assert from "node:assert/strict";

import { api, berth, click, pageTest, row, see, until } from "./harness.js";

pageTest("the timeline follows a volume from node to node", async (page) => {
  await page.goto("/ui/storage");
  await see(page.getByRole("region", { name: "Plugins" }).getByRole("row").filter({ hasText: "witness" }), "2 of 2");
  await click(row(page, "1 writer"), "link", "data");
  const [history, now] = ["History", "Now"].map((name) => page.getByRole("region", { name }));
  await see(history, "Could not attach, 2 times");
  await see(row(now, "c1"), "mounted");
  const bars = page.locator("svg .mounted rect");
  assert.equal(await bars.count(), 1);

  const holder = (await api("/v1/nodes")).find((node) => node.Name === "c1");
  berth(["node", "drain", "-enable", "-detach", "-ignore-system", "-yes", holder.ID]);
  await see(history, "Moved from c1 to c2");
  await see(row(now, "c2"), "mounted");
  await until("second bar", async () => (await bars.count()) === 2);
  const [first, second] = [await bars.nth(0).boundingBox(), await bars.nth(1).boundingBox()];
  assert(first.x + first.width < second.x && first.y < second.y, "the bars overlap");
  assert.equal(await page.locator(".move").count(), 1);

  await page.locator(".marker").first().click();
  await see(page.locator("li:focus"), "Could not attach");
  await click(page, "link", "witness");
  await see(page.getByRole("region", { name: "Instances" }), "controller");
});
