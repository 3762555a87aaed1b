import type { ReactNode } from "react";
import { METADATA } from "../../api/alerting";
import { fetchJson } from "../../api/client";
import { useAction } from "../../api/queries";
import { useCanWrite } from "../../api/server";
import { path } from "../../lib/url";
import { toast } from "../../ui/Toasts";

export function PolicySwitch({ name, enabled }: { name: string; enabled: boolean }): ReactNode {
  const flip = useAction(
    () => fetchJson(METADATA + path`/policies/${name}/status/${enabled ? "DISABLED" : "ENABLED"}`, { method: "POST" }),
    `${name} is ${enabled ? "disabled" : "enabled"}`,
  );
  const onError = (failure: Error) => toast("bad", "That did not work", failure.message);
  return (
    <button
      type="button"
      role="switch"
      className="switch"
      aria-checked={enabled}
      aria-label={`${name} is enabled`}
      disabled={!useCanWrite()}
      onClick={() => flip.mutate(undefined, { onError })}
    />
  );
}
