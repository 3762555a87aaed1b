import { createStore, useMedia, useStore } from "./hooks";

const THEMES = ["system", "light", "dark"] as const;
export type Theme = (typeof THEMES)[number];

const KEY = "erne.theme";

export const theme = createStore<Theme>("system");

export function chooseTheme(chosen: Theme): void {
  localStorage.setItem(KEY, chosen);
  document.documentElement.dataset.theme = chosen;
  theme.set(chosen);
}

export function restoreTheme(): void {
  chooseTheme(THEMES.find((name) => name === localStorage.getItem(KEY)) ?? "system");
}

export function useIsDark(): boolean {
  const chosen = useStore(theme);
  const systemIsDark = useMedia("(prefers-color-scheme: dark)");
  return chosen === "system" ? systemIsDark : chosen === "dark";
}
