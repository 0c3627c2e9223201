import assert from "node:assert/strict";

import { berth, click, pageTest, row, running, see } from "./harness.js";

const alloc = await running("site");

pageTest("a token shows and allows only what its policy does", async (page) => {
  await page.goto("/ui/jobs/site@default");
  await see(page, "Not allowed");
  await page.getByLabel("Secret ID").fill("00000000-0000-0000-0000-000000000000");
  await page.keyboard.press("Enter");
  await page.locator(".sign-in p").waitFor();
  await page.getByLabel("Secret ID").fill(process.env.READER);
  await page.keyboard.press("Enter");
  await see(page, "1 running");

  await click(page, "button", "Stop");
  await click(page.getByRole("dialog"), "button", "Stop");
  await see(page.getByRole("dialog"), "Permission denied");
  await page.goto(`/ui/allocations/${alloc.ID}/terminal`);
  await click(page, "button", "Connect");
  await see(page, "No terminal could be opened");

  await click(page, "link", "Token");
  await see(page.getByRole("definition"), "reader");
  await click(page, "button", "Sign out");
  await click(page, "link", "Jobs");
  await see(page, "Not allowed");
  assert.equal(await page.evaluate(() => localStorage.length), 0);
});

pageTest("the link of berth ui signs in once, and no address holds the token", async (page) => {
  const addresses = [];
  page.on("request", (request) => addresses.push(request.url()));
  page.on("websocket", (socket) => addresses.push(socket.url()));
  const link = berth(["ui", "-authenticate", "-show-url", "sit"]).trim();
  await page.goto(link);
  await see(page, "staging");
  await click(row(page, "site.app"), "link", "site.app[0]");
  await click(page, "link", "Terminal");
  await click(page, "button", "Connect");
  await see(page.locator(".xterm-rows"), /[#$]/);
  await page.keyboard.type("echo $NOMAD_JOB_NAME-$((6 * 7))\n");
  await see(page.locator(".xterm-rows"), "site-42");
  assert(addresses.some((address) => address.startsWith("ws:")));
  assert(!addresses.join().includes(process.env.NOMAD_TOKEN));

  await page.evaluate(() => localStorage.clear());
  await page.goto(link);
  await see(page, "This link cannot sign you in");
  await see(page, "Not allowed");
  assert(!page.url().includes("ott"));
});
