/** @file How the delivery of webhooks is going. */

import { retryWebhook } from "../actions/fleet.js";
import { get } from "../api.js";
import { h } from "../dom.js";
import { count, moment, shortId } from "../format.js";
import { live, paged } from "../live.js";
import { badge, card, empty, heading, table, typed } from "../widgets.js";

/** @import {Delivery, Route, Webhook} from "../types.js" */

const REFRESH_MS = 3000;

/** @param {Route} route */
export function webhooksPage({ signal }) {
  return [heading("Webhooks", []), card("Endpoints", endpoints(signal)), card("Failed deliveries", failures(signal))];
}

/** @param {AbortSignal} signal */
function endpoints(signal) {
  return live(signal, REFRESH_MS, async () => {
    /** @type {{webhooks: Webhook[]}} */
    const { webhooks } = await get("webhooks");
    const content = table({
      items: webhooks,
      key: (webhook) => webhook.name,
      columns: {
        Name: (webhook) => webhook.name,
        Address: (webhook) => h("code", {}, webhook.origin),
        Events: (webhook) => webhook.events.join(", ") || "all",
        Waiting: (webhook) => count(webhook.waiting),
        Failing: (webhook) => count(webhook.failing),
        "Given up": (webhook) => count(webhook.given_up),
        "": (webhook) => webhook.failing + webhook.given_up > 0 && retryWebhook(webhook),
      },
      whenEmpty: empty("No webhook is configured", "Add one under [gateway.webhooks.NAME] in the gateways' config."),
    });
    return [content];
  });
}

/** @param {AbortSignal} signal */
function failures(signal) {
  return paged(signal, REFRESH_MS, async (cursor) => {
    /** @type {{deliveries: Delivery[], next_cursor: string | null}} */
    const page = await get("webhooks/failures", { cursor, limit: 50 });
    const content = table({
      items: page.deliveries,
      key: (delivery) => delivery.id,
      columns: {
        When: (delivery) => moment(delivery.created_at),
        Endpoint: (delivery) => delivery.endpoint,
        Event: (delivery) => delivery.event,
        About: ({ subject }) => h("code", { title: subject }, shortId(subject)),
        Attempts: (delivery) => delivery.attempts,
        Error: (delivery) => typed(delivery.last_error ?? ""),
        "Next attempt": ({ next_attempt_at }) => (next_attempt_at ? moment(next_attempt_at) : badge("given up")),
      },
      whenEmpty: empty("No delivery is failing"),
    });
    return { content, next: page.next_cursor };
  });
}
