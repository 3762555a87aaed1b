import { defineConfig } from "@playwright/test";
import { CHROMIUM, LAPTOP } from "./tests/browser.ts";

export default defineConfig({
  testDir: "tests",
  outputDir: "../build/console-tests",
  reporter: "list",
  workers: 1,
  forbidOnly: true,
  timeout: 240_000,
  expect: { timeout: 30_000 },
  use: {
    launchOptions: CHROMIUM,
    viewport: LAPTOP,
    timezoneId: "UTC",
    actionTimeout: 30_000,
    screenshot: "only-on-failure",
  },
});
