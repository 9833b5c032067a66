/** @file Teams, parties and spectators in the console. */

import { once } from "node:events";
import { test } from "node:test";

import { cluster, expect, link, page, photograph, region, rowWith, signIn, useConsole } from "./browser.mjs";
import { eventually } from "./cluster.mjs";

useConsole(() => `
  [modes.arena]
  teams = [2, 2]
  min_players = 4
  max_spectators = 1
`);

test("a room shows its teams, parties and spectators, and a match who walked out", async () => {
  const pair = (name) => cluster.addBots("--mode", "arena", "--players", "2", "--party-size", "2", "--name", name);
  const [leavers] = [pair("Leaver"), pair("Stayer")];
  const { id, code } = await eventually("the match has begun", async () => {
    return (await cluster.call("/admin/v1/rooms?state=playing")).rooms[0];
  });
  cluster.addBots("--mode", "arena", "--players", "1", "--room-code", code, "--spectate", "--name", "Fan");

  await signIn(undefined, "/admin#/rooms");
  await expect(rowWith(code)).toContainText("1 watching");
  await link(code).click();
  await expect(region("Spectators")).toContainText("Fan");
  for (const team of ["Team 0", "Team 1"]) await expect(rowWith("party of", region(team))).toHaveCount(2);
  await photograph("teams");

  leavers.kill("SIGINT");
  await once(leavers, "exit");
  const match = await eventually("the match is stored", async () => {
    return (await cluster.call("/admin/v1/matches")).matches.find(({ room_id }) => room_id === id);
  });
  await page.evaluate((hash) => (location.hash = hash), `#/matches/${match.id}`);
  await expect(rowWith("walked out").filter({ hasText: "Leaver" })).toHaveCount(2);
  await expect(rowWith("walked out")).toHaveCount(2);
  await photograph("team-match");
});
