import type { ReactNode } from "react";
import { useBeforeUnload, useBlocker } from "react-router";
import { FormDialog } from "./Dialog";

/** The state of a navigation that follows saving, and so needs no question. */
export const SAVED = "saved";

/** Asks before an edit is left behind. */
export function Unsaved({ when }: { when: boolean }): ReactNode {
  const blocker = useBlocker(
    ({ currentLocation: from, nextLocation: to }) => when && from.pathname !== to.pathname && to.state !== SAVED,
  );
  useBeforeUnload((event) => {
    if (when) event.preventDefault();
  });
  if (blocker.state !== "blocked") return null;
  return (
    <FormDialog
      title="Leave without saving?"
      verb="Leave"
      isDangerous
      isLocal
      act={() => Promise.resolve(blocker.proceed())}
      onClose={blocker.reset}
    >
      <p>What you have changed here will be lost.</p>
    </FormDialog>
  );
}
