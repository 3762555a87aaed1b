import { LAPTOP, PHONE } from "./browser.ts";
import { button, card, expect, expectAccessible, link, rows, settled, test } from "./fixtures.ts";
import { demoViews, PLAIN_VIEWS } from "./views.ts";

const LOOKS = [
  ["laptop-light", LAPTOP, "light"],
  ["laptop-dark", LAPTOP, "dark"],
  ["phone", PHONE, "light"],
] as const;

for (const [look, viewport, colorScheme] of LOOKS) {
  test(`every view of the demo opens from its URL, fits and is accessible: ${look}`, async ({ page, demo }, {
    project,
  }) => {
    test.slow();
    await page.setViewportSize(viewport);
    await page.emulateMedia({ colorScheme });
    for (const [name, view] of Object.entries(await demoViews(demo))) {
      await page.goto("about:blank");
      await page.goto(demo.view(view));
      await settled(page);
      await page.screenshot({ path: `${project.outputDir}/pictures/${look}/${name}.png`, fullPage: true });
      await expect.soft(page.getByRole("alert"), view).toHaveCount(0, { timeout: 1 });
      expect
        .soft(await page.evaluate(() => document.documentElement.scrollWidth), view)
        .toBeLessThanOrEqual(viewport.width);
      await expectAccessible(page);
    }
  });
}

test("the overview of the demo shows what runs, fails and fires", async ({ page, demo }) => {
  await page.goto(demo.url);
  await expect(link(card(page, "Running jobs"), "orders")).toBeVisible();
  await expect(rows(page, "Firing policies").first()).toBeVisible();
  await link(card(page, "Needs attention"), "refunds-import").click();
  await expect(card(page, "Why it failed")).toContainText("refunds.csv");
});

test("a new server says how to begin, and each page that it is empty", async ({ page, server }, { project }) => {
  await page.goto(server.url);
  await expect(page.getByRole("heading", { name: "Welcome to Erne" })).toBeVisible();
  await page.screenshot({ path: `${project.outputDir}/pictures/empty/welcome.png` });
  await expectAccessible(page);
  const empty = {
    jobs: "No jobs yet",
    alerts: "No alerts in this time",
    policies: "No policies yet",
    silences: "Nothing is silenced",
    dashboards: "No dashboards yet",
    lineage: "No lineage yet",
    sites: "No sites yet",
    publishers: "No publishers yet",
    nowhere: "There is no such page",
  };
  for (const [view, words] of Object.entries(empty)) {
    await page.goto(server.view(`/${view}`));
    await expect(page.getByText(words)).toBeVisible();
    await page.screenshot({ path: `${project.outputDir}/pictures/empty/${view}.png` });
  }
});

test("each page shows that it is loading, and then why it could not", async ({ page, server }) => {
  const held: (() => void)[] = [];
  await page.route(/:\d+\/(?!$|#|assets\/|access)/, async (route) => {
    await new Promise<void>((release) => held.push(release));
    await route.fulfill({ status: 503, json: { message: "the store is away" } });
  });
  for (const view of PLAIN_VIEWS) {
    await page.goto("about:blank");
    await page.goto(server.view(view));
    await expect(page.getByRole("status", { name: "Loading" }).first(), view).toBeVisible();
    await expect(async () => {
      held.splice(0).forEach((release) => release());
      await expect(page.getByRole("alert").first(), view).toContainText("the store is away", { timeout: 300 });
    }).toPass();
  }
  await page.unrouteAll({ behavior: "ignoreErrors" });
  await button(page, "Try again").click();
  await expect(card(page, "Lineage")).toBeVisible();
});

test("what is not there is said to be missing", async ({ page, server }) => {
  for (const view of ["/jobs/404", "/policies/gone", "/alerts/gone"]) {
    await page.goto(server.view(view));
    await expect(page.getByRole("alert")).toContainText(view.split("/")[2] ?? "");
  }
});

test("figures say when they have gone stale, and recover with the server", async ({ page, server }) => {
  await page.goto(server.view("/jobs"));
  await settled(page);
  await server.stop();
  await expect(page.getByText("This is not up to date: The server does not answer.")).toBeVisible();
  await server.start();
  await expect(page.getByText("This is not up to date")).toHaveCount(0);
});

test("the keyboard reaches a page, a dialog and back", async ({ page, server }) => {
  const tabTo = async (target: ReturnType<typeof link>) => {
    for (let presses = 0; presses < 40 && !(await target.evaluate((own) => own === document.activeElement)); presses++)
      await page.keyboard.press("Tab");
    await expect(target).toBeFocused();
  };
  await page.goto(server.url);
  await tabTo(link(page, "Sites"));
  await page.keyboard.press("Enter");
  await expect(page.getByRole("main")).toBeFocused();
  await tabTo(button(page, "New site"));
  await page.keyboard.press("Enter");
  await page.keyboard.press("Escape");
  await expect(button(page, "New site")).toBeFocused();
  await page.keyboard.press("Enter");
  await page.keyboard.type("north");
  await expectAccessible(page);
  await page.keyboard.press("Enter");
  await expect(rows(page, "Sites")).toContainText(["north"]);

  await page.goto(server.view("/policies/create"));
  await tabTo(page.getByRole("textbox", { name: "Definition" }));
  await tabTo(button(page, "Run backtest"));
});

test("a phone has the pages in a menu, and the theme is remembered", async ({ page, server }) => {
  const ground = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  await page.setViewportSize(PHONE);
  await page.goto(server.url);
  await button(page, "Menu").click();
  const light = await ground();
  await button(page, "Dark").click();
  await link(page, "Jobs").click();
  await expect(link(page, "Policies")).toBeHidden();
  // The address changes only once the code of the page has arrived.
  await expect(page).toHaveURL(/#\/jobs$/);
  await page.reload();
  await expect(page.getByText("No jobs yet")).toBeVisible();
  expect(await ground()).not.toBe(light);
});
