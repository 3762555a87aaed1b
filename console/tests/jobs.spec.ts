import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { button, card, confirm, editor, expect, expectAccessible, field, link, rows, test, write } from "./fixtures.ts";

const WATCHING = `env { job.name = intake, job.mode = STREAMING, checkpoint.interval = 200 }
source {
  LocalFile {
    plugin_output = readings, dead_letter_output = bad
    path = in, file_format_type = json, discovery_mode = continuous, scan_interval = 100ms
    schema { fields { host = string, value = int } }
  }
}
sink {
  LocalFile { plugin_input = readings, path = out, file_format_type = json }
  Console { plugin_input = bad }
}`;

const ENDLESS = `env { job.name = ticker, job.mode = STREAMING, checkpoint.interval = 200, read_limit.rows_per_second = 200 }
source { FakeSource { row.num = 1000000000, string.template = [tick], schema { fields { word = string } } } }
transform { Sql { query = "select upper(word) as shout from dual" } }
sink { Console { log.print.data = false } }`;

test("a job is written with marked mistakes, previewed and submitted", async ({ page, server }) => {
  const job = (column: string) => `# größe 😀\nenv { job.name = greeting }
source { FakeSource { schema { fields { word = string } }, rows = [{ kind = INSERT, fields = [hello] }] } }
transform { Sql { query = "select upper(${column}) as shout from dual" } }
sink { Console {} }`;
  await page.goto(server.url);
  await link(page, "Write a job").click();
  await write(page, "Job file", job("wrod"));
  await expect(page.locator(".cm-lintRange-error")).toHaveText("wrod");
  await expect(page.getByRole("list", { name: "Remarks on the job file" })).toContainText("word");
  await expectAccessible(page);

  await write(page, "Job file", job("word"));
  await expect(page.getByText("No mistakes")).toBeVisible();
  await expect(page.locator(".cm-lintRange-error")).toHaveCount(0);
  await button(page, "Preview").click();
  await expect(card(page, "Preview")).toContainText("HELLO");
  expect((await server.call("/jobs")).total).toBe(0);

  await button(page, "Submit").click();
  await expect(page.getByRole("heading", { name: "greeting" })).toBeVisible();
  await expect(page.getByText("Finished", { exact: true })).toBeVisible();
  await link(page, "Log").click();
  await expect(page.getByRole("group", { name: "Log" })).toContainText("HELLO");
});

test("a step is added from the form of its plugin, and leaving asks first", async ({ page, server }) => {
  await page.goto(server.view("/jobs/create"));
  await button(page, "Add a sink").click();
  const dialog = page.getByRole("dialog");
  await field(dialog, "Sink").selectOption("LocalFile");
  await field(dialog, "path").fill('my "out"');
  await expectAccessible(page);
  await confirm(page, "Add to the job");
  await expect(editor(page, "Job file")).toContainText('path = "my \\"out\\""');
  await expect(card(page, "Plan")).toContainText("LocalFile");

  await link(page.getByRole("navigation"), "Alerts").click();
  await button(dialog, "Back").click();
  await expect(editor(page, "Job file")).toContainText("LocalFile");
  await link(page.getByRole("navigation"), "Alerts").click();
  await confirm(page, "Leave");
  await expect(page.getByRole("heading", { name: "Alerts" })).toBeVisible();
});

test("a running job shows its figures and rows, stops with a savepoint and is restored", async ({ page, server }) => {
  await server.submit(ENDLESS);
  await page.goto(server.view("/jobs"));
  await link(page, "ticker").click();
  const step = page.getByRole("link", { name: /2\. Sql/ });
  await expect(step).toContainText(/Rate [1-9].*Backpressure \d+%.*Watermark.*Lag/);
  await step.click();
  await expect(rows(page, "Live rows").first()).toHaveText("TICK");

  await button(page, "Savepoint and stop").click();
  await confirm(page, "Stop with a savepoint");
  await expect(page.getByText("Savepoint done")).toBeVisible();
  await link(page, "Checkpoints").click();
  const latest = async () => Number(await rows(page, "Checkpoints").first().locator("td").first().innerText());
  const saved = await latest();
  await button(page, "Restore").click();
  await expect(page.getByText("Running", { exact: true })).toBeVisible();
  await expect.poll(latest).toBeGreaterThan(saved);

  await button(page, "Cancel").click();
  await confirm(page, "Cancel the job");
  await button(page, "Delete").click();
  await confirm(page, "Delete the job");
  await expect(page.getByText("No jobs yet")).toBeVisible();
});

test("a job lists its files, rejected rows and events", async ({ page, server }) => {
  mkdirSync(join(server.home, "in"));
  writeFileSync(join(server.home, "in/one.json"), '{"host": "a", "value": 1}\n{"host": "<b>b</b>", "value": "many"}\n');
  await page.goto(server.view(`/jobs/${await server.submit(WATCHING)}/files`));
  await expect(rows(page, "Files")).toContainText([/\.json.*out\//]);
  await page.getByRole("link", { name: /^Rejected rows/ }).click();
  await expect(rows(page, "Rejected rows")).toContainText([/one\.json:2.*<b>b<\/b>/]);
  await link(page, "Events").click();
  await expect(page.getByRole("table", { name: "Events" })).toContainText("jobStatus RUNNING");
});

test("a job that fails and tries again needs attention", async ({ page, server }) => {
  await server.submit(`env { job.name = stuck, job.mode = STREAMING, job.retry.times = 100 }
source { FakeSource { schema { fields { n = int } } } }
sink { Http { url = "http://127.0.0.1:1/rows" } }`);
  await page.goto(server.url);
  await expect(rows(page, "Jobs")).toContainText([/stuck.*Retrying/]);
  await link(card(page, "Needs attention"), "stuck").click();
  await expect(page.getByText("cannot reach http://127.0.0.1:1/rows")).toBeVisible();
});

test("a failed job says why, and is edited and restored", async ({ page, server }) => {
  const job = (type: string) => `env { job.name = import }
source { LocalFile { path = "in.json", file_format_type = json, schema { fields { value = ${type} } } } }
sink { Console {} }`;
  writeFileSync(join(server.home, "in.json"), '{"value": "many"}\n');
  await page.goto(server.view(`/jobs/${await server.submit(job("int"))}`));
  await expect(card(page, "Why it failed")).toContainText(/many[^]*in\.json:1|in\.json:1[^]*many/);
  await link(page, "Edit and restore").click();
  await expect(editor(page, "Job file")).toContainText("value = int");
  await write(page, "Job file", job("string"));
  await button(page, "Restore").click();
  await expect(page.getByText("Finished", { exact: true })).toBeVisible();
});

test("lineage is followed across jobs, down to a column", async ({ page, server }) => {
  const copy = (name: string, from: string, fields: string, select: string, to: string) =>
    server.submit(`env { job.name = ${name} }
source { LocalFile { path = ${from}, file_format_type = json, schema { fields { ${fields} } } } }
transform { Sql { query = "select ${select} from dual" } }
sink { LocalFile { path = ${to}, file_format_type = json } }`);
  for (const folder of ["raw", "clean", "other"]) mkdirSync(join(server.home, folder));
  await copy("cleaning", "raw", "price = int, tax = int, note = string", "price + tax as gross, note", "clean");
  await copy("reporting", "clean", "gross = int, note = string", "gross as total, note", "report");
  await copy("apart", "other", "price = int", "price", "elsewhere");
  await page.goto(server.view("/lineage"));
  await page
    .locator(".graph")
    .getByRole("link", { name: /^clean / })
    .click();
  await expect(rows(page, "Upstream of clean").getByRole("link")).toHaveText(["cleaning", "raw"]);
  await expect(rows(page, "Downstream of clean").getByRole("link")).toHaveText(["reporting", "report"]);

  await link(card(page, "Columns"), "gross").click();
  await expect(page).toHaveURL(/gross/);
  await page.reload();
  await expect(rows(page, "Upstream of gross")).toContainText(["raw.price → clean.gross", "raw.tax → clean.gross"]);
  await expect(rows(page, "Downstream of gross")).toContainText(["clean.gross → report.total"]);
  await expect(page.locator(".node.faded b")).toHaveText([/./, /./, /./]);

  await field(page, "Find a dataset, job or column").fill("TAX");
  await expect(rows(page, "Datasets and jobs").getByRole("link")).toHaveText(["raw"]);
});

test("a Flink SQL job is listed beside the others, and says why it did not reach its cluster", async ({
  page,
  serve,
}) => {
  const server = await serve({ settings: { server: { flink: { home: "absent", address: "127.0.0.1:9" } } } });
  await server.call("/submit-flink-sql?jobName=copier", "INSERT INTO copied SELECT * FROM orders");
  await page.goto(server.view("/jobs"));
  await expect(rows(page, "Jobs")).toContainText("Flink SQL");
  await link(page, "copier").click();
  await expect(card(page, "Why it failed")).toContainText("there is no `flink`");
  await expect(card(page, "On Flink")).toContainText("It did not reach the cluster.");
  await expect(link(page, "Copy")).toHaveCount(0);
  await expectAccessible(page);
});
