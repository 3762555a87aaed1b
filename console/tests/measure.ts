/** For `./dev bench console`: prints the seconds that each view takes, from an empty tab until it shows the right figures. */

import { chromium } from "@playwright/test";
import { CHROMIUM, LAPTOP } from "./browser.ts";

const [url, ...numbers] = process.argv.slice(2);
const [policies = 0, alerts = 0, runs = 1] = numbers.map(Number);

interface Wanted {
  view: string;
  text: string;
  /** What the legend of the timeline adds up to. */
  counted?: number;
}

const VIEWS: Record<string, Wanted> = {
  overview: { view: "/", text: `of ${policies.toLocaleString("en")}`, counted: alerts },
  policies: { view: "/policies", text: `1–50 of ${policies.toLocaleString("en")}` },
  "policies, searched and sorted": { view: `/policies?text=p${policies - 1}&sort=alerts`, text: "1–1 of 1" },
  "one policy": { view: "/policies/p1", text: "No mistakes" },
  "alerts and timeline": { view: "/alerts", text: "50 alerts, newest first", counted: alerts },
  "alerts of one policy": { view: "/alerts?policyId=p1", text: "h1 is too busy", counted: alerts / policies },
  "one alert": { view: "/alerts/a1", text: "h1 is too busy" },
};

function isComplete({ text, counted }: Wanted): number | false {
  const legend = [...document.querySelectorAll("figcaption b")].map((own) =>
    Number(own.textContent.replaceAll(",", "")),
  );
  const isCounted = counted === undefined || legend.reduce((sum, own) => sum + own, 0) === counted;
  return (
    isCounted && !document.querySelector(".waiting") && document.body.textContent.includes(text) && performance.now()
  );
}

const browser = await chromium.launch(CHROMIUM);
const page = await browser.newPage({ viewport: LAPTOP });
const seconds: Record<string, number[]> = {};
for (let run = 0; run < runs; run++) {
  for (const [name, wanted] of Object.entries(VIEWS)) {
    await page.goto("about:blank");
    await page.goto(`${url}/#${wanted.view}`, { waitUntil: "commit" });
    const end = await page.waitForFunction(isComplete, wanted, { polling: 20, timeout: 120_000 });
    (seconds[name] ??= []).push(Number(await end.jsonValue()) / 1000);
  }
}
await browser.close();
console.log(JSON.stringify(seconds));
