import { button, expect, expectAccessible, field, link, METRICS, reading, rows, test, threshold } from "./fixtures.ts";

const MARKUP = '<script>alert(1)</script><img src=x onerror="alert(2)">';

test("an alert whose text is <script> stays text everywhere", async ({ page, server }) => {
  const name = '<script>alert("x")</script> 100% a/b?c#d';
  const policy = threshold(name, 90, {
    description: MARKUP,
    alertDefinition: { subject: "$host", body: "$host", category: MARKUP },
  });
  await server.call("/rest/metadata/apply", { streams: [{ ...METRICS, description: MARKUP }], policies: [policy] });
  await server.call("/rest/streams/metrics", [reading(MARKUP, 95), reading("<script>", 96)]);
  const expectText = async () => {
    await expect(page.getByRole("main")).toContainText(MARKUP);
    await expect(page.locator("main :is(script, img)")).toHaveCount(0);
  };
  await page.goto(server.url);
  await expectText();
  await link(rows(page, "Firing policies"), name).click();
  await expect(rows(page, "Alerts").getByRole("link")).toHaveText(["<script>", MARKUP]);
  await expect(page.locator("figcaption")).toContainText("Warning 2");
  await link(page, MARKUP).click();
  await expect(page).toHaveTitle(`${MARKUP} · Erne`);
  await expect(rows(page, "Events")).toContainText([MARKUP]);
  await expectText();
  await link(page, "Open the policy").click();
  await expect(page.getByRole("heading", { name })).toBeVisible();
  await button(page, "Run backtest").click();
  await page.locator(".u-over").hover();
  await expect(page.locator("figcaption")).toContainText(MARKUP);
  await expectText();
  for (const view of ["/policies", "/streams", `/explore?query=${encodeURIComponent("ErneAlert[]{@subject}")}`]) {
    await page.goto(server.view(view));
    await expectText();
  }
});

test("an alert of a client may have members of any shape", async ({ page, server }) => {
  const odd = {
    alertId: "odd",
    policyId: "__proto__",
    severity: { level: 1 },
    alertSubject: ["a"],
    alertBody: 7,
    events: [1, { data: { constructor: 1 } }],
    eventTime: 1e300,
    alertData: { toString: null },
  };
  await server.call("/rest/metadata/alerts", odd);
  await page.goto(server.url);
  await link(page, '["a"]').click();
  await expect(rows(page, "Events")).toHaveText(["1"]);
});

test("the browser itself refuses markup, inline code and other hosts", async ({ context, server, serve }) => {
  const other = await serve();
  const page = await context.newPage();
  await page.goto(server.url);
  const refused = await page.evaluate(async (url) => {
    const directives: string[] = [];
    document.addEventListener("securitypolicyviolation", ({ effectiveDirective }) =>
      directives.push(effectiveDirective),
    );
    try {
      document.createRange().createContextualFragment("<b>markup</b>");
    } catch {
      // The event tells of it.
    }
    document.head.append(Object.assign(document.createElement("style"), { textContent: "body { display: none }" }));
    await fetch(`${url}/health`).catch(() => null);
    while (directives.length < 3) await new Promise((next) => setTimeout(next, 20));
    return directives.sort();
  }, other.url);
  expect(refused).toEqual(["connect-src", "require-trusted-types-for", "style-src-elem"]);
});

test("a token signs in, and the one for reading changes nothing", async ({ page, serve }) => {
  const environment = { ERNE_TOKEN: "write-token-0123456789", ERNE_READ_TOKEN: "read-token-0123456789" };
  const server = await serve({ environment });
  await server.call("/rest/metadata/apply", { streams: [METRICS], policies: [threshold("hot", 90)] });
  const signIn = async (token: string) => {
    await field(page, "Token").fill(token);
    await button(page, "Sign in").click();
  };
  await page.goto(server.view("/policies"));
  await signIn("wrong");
  await expect(page.getByRole("alert")).toHaveText("That token is wrong.");
  await expectAccessible(page);
  await signIn(environment.ERNE_READ_TOKEN);
  await expect(page.getByRole("switch")).toBeDisabled();
  await expect(button(page, "New policy")).toBeDisabled();

  await button(page, "Sign out").click();
  await signIn(` ${environment.ERNE_TOKEN} `);
  await expect(page.getByRole("switch")).toBeEnabled();
  await page.reload();
  await page.getByRole("switch").click();
  await expect(page.getByRole("switch")).not.toBeChecked();
  expect(page.url() + JSON.stringify(await page.evaluate(() => ({ ...localStorage })))).not.toMatch(/token|Basic/);

  await server.stop();
  environment.ERNE_TOKEN = "other-token-0123456789";
  await server.start();
  await expect(field(page, "Token")).toBeVisible();
});

test("it works under a context path", async ({ page, serve }) => {
  const server = await serve({ settings: { seatunnel: { engine: { http: { "context-path": "/data/erne" } } } } });
  await page.goto(server.url);
  await link(page, "Streams").click();
  await expect(rows(page, "Streams")).toContainText(["ERNE_JOB_EVENTS"]);
  expect(page.url()).toContain("/data/erne/#/streams");
});
