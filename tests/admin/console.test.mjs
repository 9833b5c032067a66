/** @file Signing in to the console, and watching and steering the fleet with it. */

import assert from "node:assert/strict";
import { test } from "node:test";

import {
  MARKUP, act, base, button, cluster, expect, link, mishaps, page, photograph, region, rowWith, signIn, useConsole,
} from "./browser.mjs";
import { ADMIN_TOKEN, READ_TOKEN, eventually } from "./cluster.mjs";

const PLAYER_COLOUR = [0x4f, 0xd6, 0xbe];
const RING_COLOUR = [0x6c, 0xb2, 0xff];

useConsole(() => "[modes.horde.settings]\ncrowd = 60");

/**
 * Where the map has this colour.
 * @param {number[]} colour
 * @returns {Promise<{count: number, x: number, y: number}>}
 */
function pixelsOf(colour) {
  return page.locator("canvas").evaluate((canvas, wanted) => {
    const { data, width } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    let [count, x, y] = [0, 0, 0];
    for (let pixel = 0; pixel < data.length / 4; pixel++) {
      if (data[pixel * 4 + 3] < 200 || wanted.some((part, at) => Math.abs(data[pixel * 4 + at] - part) > 4)) continue;
      [count, x, y] = [count + 1, x + (pixel % width), y + Math.floor(pixel / width)];
    }
    return { count, x: x / count, y: y / count };
  }, colour);
}

test("a wrong token is refused, and the right one lasts until signing out", async () => {
  await signIn("a wrong token", "/admin/");
  await expect(page.getByRole("alert")).toHaveText("That token is wrong.");
  await photograph("sign-in");

  await signIn();
  await expect(rowWith("horde").first()).toContainText("ready");
  await page.reload();
  await button("Sign out").click();
  await page.reload();
  await expect(page.getByLabel("Token")).toBeVisible();
});

test("the browser refuses to make markup of a string", async () => {
  await page.goto(`${base}/admin`);
  await assert.rejects(
    page.evaluate(() => document.createRange().createContextualFragment("<b>bold</b>")),
    /TrustedHTML/,
  );
  mishaps.push(...mishaps.splice(0).filter((mishap) => !mishap.includes("TrustedHTML")));
});

test("pages with nothing to show say so", async () => {
  await signIn();
  const notices = {
    Rooms: "No room is open",
    Players: "Nobody has logged in",
    Matches: "No match yet",
    Webhooks: "No webhook is configured",
    Audit: "No admin has changed",
    Admins: "There is no named admin",
  };
  for (const [section, notice] of Object.entries(notices)) {
    await link(section).click();
    await expect(page.getByText(notice)).toBeVisible();
  }
  await page.goto(`${base}/admin#/rooms/gone`);
  await expect(page.getByText("This room is not open")).toBeVisible();
  await page.goto(`${base}/admin#/rooms/../settings`);
  await expect(page.getByText("There is no such page")).toBeVisible();
  await photograph("empty");
});

test("an outage is shown above the last figures, and passes by itself", async () => {
  await signIn();
  await expect(rowWith("ready")).toBeVisible();
  await page.route("**/v1/**", (route) => route.abort());
  await expect(page.getByText("The gateway does not answer.")).toBeVisible();
  await expect(rowWith("ready")).toBeVisible();
  await photograph("outage");
  await page.unroute("**/v1/**");
  await expect(page.getByRole("alert")).toHaveCount(0);
});

test("an admin watches a room, sees markup as text, and kicks the player who typed it", async () => {
  cluster.addBots("--players", "1", "--name", MARKUP);
  await signIn();
  await expect(region("Players")).toContainText("1of");
  cluster.addBots("--players", "2");
  await expect(region("Players")).toContainText("3of");
  await photograph("fleet");
  await link("Rooms").click();
  await page.getByLabel("state").selectOption("closing");
  await expect(page.getByText("No room matches")).toBeVisible();
  await page.getByLabel("state").selectOption("playing");
  await expect(rowWith("3 / 4")).toBeVisible();
  await photograph("rooms");
  await rowWith("3 / 4").getByRole("link").click();

  const troll = rowWith(MARKUP);
  await expect(troll.getByRole("link")).toHaveText(MARKUP);
  await expect(troll).toContainText("udp");
  await expect(page.locator("main img")).toHaveCount(0);

  await expect(page.locator(".map footer")).toContainText("zombie60");
  const start = await eventually("players are drawn", () => pixelsOf(PLAYER_COLOUR).then((at) => at.count && at));
  await eventually("they move", async () => {
    const now = await pixelsOf(PLAYER_COLOUR);
    return Math.hypot(now.x - start.x, now.y - start.y) > 10;
  });

  assert.ok((await pixelsOf(RING_COLOUR)).count < 50);
  await button("Rings", troll).click();
  await eventually("the rings are drawn", async () => (await pixelsOf(RING_COLOUR)).count > 200);
  await photograph("room");

  const profile = await troll.getByRole("link").getAttribute("href");
  await act(button("Kick", troll), { Reason: MARKUP });
  await expect(page.getByRole("status")).toHaveText("The player was kicked.");
  await page.goto(`${base}/admin${profile}`);
  await expect(region("Sessions")).toContainText("kicked");
  await link("Audit").click();
  await expect(rowWith("kick")).toContainText(MARKUP);
  await expect(page.locator("main img")).toHaveCount(0);
});

test("the read-only token sees the room, and is offered no change", async () => {
  await signIn(READ_TOKEN, "/admin#/rooms");
  await rowWith("horde").first().getByRole("link").click();
  await expect(button("Rings").first()).toBeVisible();
  const offered = new Set(await page.getByRole("button").allTextContents());
  assert.deepEqual([...offered], ["Sign out", "+y is down", "Rings"]);
});

test("an account is found, banned, forgiven and given a new password", async () => {
  const logIn = (password) => cluster.call("/v1/auth/login", { name: MARKUP, password });
  await cluster.call("/v1/auth/register", { name: MARKUP, password: "the first password" });
  await signIn(ADMIN_TOKEN, "/admin#/players");
  await page.getByRole("searchbox").fill("<IMG");
  await button("Search").click();
  await rowWith("registered").getByRole("link", { name: MARKUP }).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(MARKUP);

  await act(button("Ban"), { Reason: "Rude name" });
  await expect(page.getByText(/^Banned until .*Rude name$/)).toBeVisible();
  await assert.rejects(logIn("the first password"), /banned/);
  await photograph("player");

  await act(button("Lift ban"));
  await act(button("Reset password"), { "New password": "the second password" });
  await expect(page.getByRole("status")).toHaveText("The password is reset.");
  await logIn("the second password");
});

test("a long list comes in pages", async () => {
  for (let guest = 0; guest < 50; guest++) await cluster.call("/v1/auth/guest", { device_id: crypto.randomUUID() });
  const { players } = await cluster.call("/admin/v1/players?limit=1000");
  await signIn(ADMIN_TOKEN, "/admin#/players");
  await button("Next").click();
  await expect(page.locator("tbody tr")).toHaveCount(players.length - 50);
  await button("Previous").click();
  await expect(page.locator("tbody tr")).toHaveCount(50);
});

test("a room is steered and closed, and the fleet is capped and drained", async () => {
  await signIn(ADMIN_TOKEN, "/admin#/rooms");
  await rowWith("horde").first().getByRole("link").click();
  await act(button("Change settings"), { JSON: '{"difficulty": 99}' });
  await expect(page.getByRole("dialog").getByRole("alert")).toContainText("0.1 to 10");
  await photograph("dialog");
  await button("Cancel").click();
  await act(button("Change settings"), { JSON: '{"difficulty": 2}' });
  await act(button("Announce"), { Text: "Closing soon" });
  await act(button("Close room"));
  await expect(page.getByText("This room is not open")).toBeVisible();

  await link("Fleet").click();
  await act(button("Set player cap"), { Players: "120" });
  await expect(page.getByText("capped at 120")).toBeVisible();
  await act(button("Drain"));
  await expect(rowWith("ready")).toHaveCount(0);

  await link("Audit").click();
  const actions = ["drain", "set settings", "close room", "announce", "adjust room"];
  for (const action of actions) await expect(rowWith(action).first().getByText("ok", { exact: true })).toBeVisible();
  await photograph("audit");
});
