import { createContext, use } from "react";
import { type Loading, useRoute } from "./queries";

export interface Access {
  access: "none" | "read" | "write";
  locked: boolean;
  basic: boolean;
  demo: boolean;
}

export const AccessContext = createContext<Access>({ access: "none", locked: false, basic: false, demo: false });
export const useCanWrite = (): boolean => use(AccessContext).access === "write";

export interface Setting {
  name: string;
  doc: string;
  type: string;
  default: string | null;
  value: string | null;
  secret: boolean;
}

export function useSettings(): Loading<{ version: string; file: string | null; settings: Setting[] }> {
  return useRoute("settings");
}

export interface PluginOption {
  name: string;
  use: "optional" | "required" | "ignored" | "refused";
  type?: string;
  default?: string;
  choices?: string[];
  doc: string;
  secret?: boolean;
}

export interface Plugin {
  name: string;
  role: "source" | "transform" | "sink" | "env";
  summary: string;
  example: string;
  options: PluginOption[];
}

export const usePlugins = (): Loading<Plugin[]> => useRoute("plugins");

export function usableOptions(plugin: Plugin): PluginOption[] {
  return plugin.options.filter((option) => option.use === "optional" || option.use === "required");
}
