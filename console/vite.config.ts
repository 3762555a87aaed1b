import { defineConfig } from "vite";

export default defineConfig({
  // Relative URLs work under any context path of the server.
  base: "./",
  build: {
    outDir: "../build/console",
    emptyOutDir: true,
    assetsInlineLimit: 0,
    // Older targets would have light-dark() rewritten, so that it no longer follows the chosen theme.
    target: ["chrome123", "firefox135", "safari18.4"],
    license: { fileName: "assets/licenses.txt" },
    rolldownOptions: { checks: { moduleLevelDirective: false } },
  },
  server: {
    proxy: { "^/(?!$|@|src/|assets/|node_modules/)": { target: process.env.ERNE_SERVER ?? "http://127.0.0.1:8080" } },
  },
});
