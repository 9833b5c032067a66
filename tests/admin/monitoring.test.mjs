/** @file The dashboard and the alerts against what a gateway and a game server export after a match. */

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { test } from "node:test";

import { Cluster, eventually, freePort } from "./cluster.mjs";

/** @param {string} path */
const readDeployed = (path) => readFile(new URL(`../../deploy/${path}`, import.meta.url), "utf8");

async function queries() {
  const { panels } = JSON.parse(await readDeployed("grafana/dashboards/tickwire.json"));
  const alerts = await readDeployed("prometheus/alerts.yml");
  const rules = [...alerts.matchAll(/^ +expr: (.+)$/gm)].map((match) => match[1]);
  assert.equal(rules.length, alerts.match(/- alert:/g).length);
  return [...panels.flatMap((panel) => panel.targets.map((target) => target.expr)), ...rules];
}

/**
 * What a query asks for that no line of `samples` has: a metric, a label to group by, or a label's value.
 * @param {string} query
 * @param {string[]} samples
 */
function missing(query, samples) {
  const groups = [...query.matchAll(/ by \((.*?)\)/g)].flatMap((match) => match[1].split(", "));
  // Once groupings, ranges, operators and numbers are gone, a word that calls no function is a metric.
  const bare = query.replace(/\w+ by \(.*?\)|\[.*?\]| (?:and|or|unless)(?= )/g, "");
  const selectors = [...bare.matchAll(/\b([a-z_]\w*)\b(?!\()(?:\{(.*?)\})?/g)];
  if (selectors.length === 0) return ["any metric"];

  // Prometheus itself makes `up` and the label `instance`.
  return selectors.flatMap(([selector, name, matchers = ""]) => {
    const values = matchers.match(/\w+="[^"]*"/g) ?? [];
    const labels = [...values, ...groups.filter((label) => label !== "instance").map((label) => `${label}="`)];
    const fits = (line) => line.split(/[{ ]/)[0] === name && labels.every((label) => line.includes(label));
    return name === "up" || samples.some(fits) ? [] : [selector];
  });
}

test("a wrong metric, label or value is noticed", () => {
  const samples = ['drops_total{reason="forged"} 0'];
  assert.deepEqual(missing('sum by (reason) (rate(drops_total{reason="forged"}[1m])) > 0.5', samples), []);
  for (const query of ["rate(drops[1m])", "sum by (kind) (drops_total)", 'drops_total{reason="late"}', "vector(1)"]) {
    assert.equal(missing(query, samples).length, 1, query);
  }
});

test("every query names metrics and labels that the services export", async (t) => {
  const cluster = new Cluster();
  t.after(() => cluster.stop());
  const address = `127.0.0.1:${await freePort()}`;
  await cluster.start(`game_server.metrics_listen = "${address}"\nmodes.horde.time_limit = "2s"`);
  assert.deepEqual(await once(cluster.addBots("--players", "1", "--one-match"), "exit"), [0, null]);

  const all = await queries();
  assert.ok(all.length > 30);
  let complaints = [];
  // The result and the departure reach the gateway a moment after the bot has gone.
  await eventually("every metric is there", async () => {
    const pages = [await cluster.call("/metrics"), await (await fetch(`http://${address}/metrics`)).text()];
    complaints = all.flatMap((query) => missing(query, pages.join("\n").split("\n")));
    return complaints.length === 0;
  }).catch((error) => assert.fail(`${error.message}: ${complaints.join(", ")}`));
});
