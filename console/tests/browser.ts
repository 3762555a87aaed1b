import { execFileSync } from "node:child_process";
import type { LaunchOptions } from "@playwright/test";

/** The machine's own Chromium, which can reach nothing but loopback. */
export const CHROMIUM: LaunchOptions = {
  executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
  args: ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
};

export const LAPTOP = { width: 1366, height: 800 };
export const PHONE = { width: 375, height: 740 };
