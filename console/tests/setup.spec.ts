import {
  button,
  card,
  confirm,
  expect,
  expectAccessible,
  field,
  link,
  reading,
  rows,
  test,
  write,
} from "./fixtures.ts";

test("an application is installed from its form, configured, stopped and uninstalled", async ({ page, server }) => {
  const id = "SYSTEM_METRIC_APP_DEFAULT";
  const { data: provider } = await server.call<{
    data: { name: string; configuration: { properties: { name: string; displayName: string }[] } };
  }>("/rest/apps/providers/SYSTEM_METRIC_APP");
  const host = field(
    page.getByRole("dialog"),
    provider.configuration.properties.find(({ name }) => name === "host")?.displayName ?? "",
  );
  await page.goto(server.view("/applications"));
  await button(card(page, provider.name), "Install").click();
  await host.fill("first");
  await expectAccessible(page);
  await confirm(page, "Install");
  await expect(rows(page, "Installed applications")).toContainText(["Running"]);

  await button(page, `Configure ${id}`).click();
  await expect(host).toHaveValue("first");
  await host.fill("second");
  await confirm(page, "Save");
  expect(await server.call(`/rest/apps/${id}`)).toMatchObject({ data: { configuration: { host: "second" } } });

  await link(page, "Dashboards").click();
  await page.getByRole("link", { name: /System \(default\)/ }).click();
  await expect(card(page, "Memory")).toBeVisible();
  await expect(button(page, "Delete")).toHaveCount(0);

  await link(page, "Applications").click();
  await button(page, `Stop ${id}`).click();
  await expect(rows(page, "Installed applications")).toContainText(["Stopped"]);
  await button(page, `Uninstall ${id}`).click();
  await confirm(page, "Uninstall");
  await expect(page.getByText("None is installed")).toBeVisible();
});

test("an application shows what it needs, and is refused without it", async ({ page, server }) => {
  const { data: provider } = await server.call<{ data: { name: string } }>("/rest/apps/providers/JPM_WEB_APP");
  await page.goto(server.view("/applications"));
  await button(card(page, provider.name), "Install").click();
  const dialog = page.getByRole("dialog");
  await expect(dialog).toContainText(/MR_HISTORY_JOB_APP.*Not on this site/);
  for (const attempt of ["first", "second"]) {
    await button(dialog, "Install").click();
    await expect(dialog.getByRole("alert"), attempt).toContainText("_JOB_APP");
  }
});

test("a site is created, renamed and deleted", async ({ page, server }) => {
  await page.goto(server.view("/sites"));
  await button(page, "New site").click();
  await field(page, "Id").fill("no spaces");
  await button(page, "Save").click();
  await expect(page.getByRole("alert")).toContainText("letters, digits");
  await field(page, "Id").fill("north");
  await confirm(page, "Save");
  await button(page, "Edit north").click();
  await field(page, "Name").fill("Far north");
  await confirm(page, "Save");
  await expect(rows(page, "Sites")).toContainText(["Far north"]);
  await button(page, "Delete north").click();
  await confirm(page, "Delete");
  await expect(page.getByText("No sites yet")).toBeVisible();
});

test("a stream is defined and fed, and a data source keeps its secret through an edit", async ({ page, server }) => {
  await page.goto(server.view("/streams"));
  await button(page, "New stream").click();
  await field(page, "Id").fill("metrics");
  await button(page, "Add a column").click();
  await field(page, "Name of column 4").fill("rack");
  await expectAccessible(page);
  await confirm(page, "Save");
  await button(page, "Send events to metrics").click();
  await write(page, "Events", JSON.stringify([reading("db1", 1)]));
  await button(page, "Send").click();
  await expect(page.getByRole("alert")).toContainText("rack");
  await write(page, "Events", JSON.stringify([{ ...reading("db1", 1), rack: "r1" }]));
  await confirm(page, "Send");
  expect(await server.call("/rest/metadata/streams/metrics/status")).toMatchObject({ events: 1 });

  await button(page, "New data source").click();
  await field(page, "Name").fill("feed");
  await field(page, "Topic").fill("first");
  await field(page, "Brokers").fill("127.0.0.1:1");
  await field(page, "Other properties of the Kafka client").fill('{"sasl.password": "sesame-1234"}');
  await confirm(page, "Save");
  await button(page, "Edit feed").click();
  await expect(field(page, "Other properties of the Kafka client")).not.toHaveValue(/sesame/);
  await field(page, "Topic").fill("second");
  await confirm(page, "Save");
  expect(await server.call("/rest/metadata/datasources/feed")).toMatchObject({
    topic: "second",
    properties: { "sasl.password": "******" },
  });
});

test("settings have their descriptions, and no secret", async ({ page, serve }) => {
  const server = await serve({ settings: { lineage: { url: "http://127.0.0.1:1", token: "sesame-1234" } } });
  await page.goto(server.view("/settings"));
  await button(page, "Set here").click();
  await expect(rows(page, "Lineage")).toContainText([/lineage\.url.{10,}127\.0\.0\.1:1/, /lineage\.token.{10,}\*{6}/]);
  expect(await page.content()).not.toContain("sesame");
});
