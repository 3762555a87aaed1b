import { X } from "lucide-react";
import { type ReactNode, useId, useLayoutEffect, useRef, useState } from "react";
import { createPortal } from "react-dom";
import { useAction } from "../api/queries";
import { Button, type Look } from "./Button";
import { Notice } from "./States";

interface FormProps {
  title: string;
  /** The words on its main button. */
  verb: string;
  act: () => Promise<unknown>;
  done?: string;
  isDangerous?: boolean;
  isWide?: boolean;
  /** Whether it changes nothing on the server. */
  isLocal?: boolean;
  /** More buttons, beside the usual two. */
  more?: ReactNode;
  /** What those have to say. */
  outcome?: ReactNode;
  onClose: () => void;
  children: ReactNode;
}

/** A form above the page. It closes once `act` has worked, and else stays, with the reason. */
export function FormDialog({
  title,
  verb,
  act,
  done,
  isDangerous,
  isWide,
  isLocal,
  more,
  outcome,
  onClose,
  children,
}: FormProps): ReactNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  const action = useAction(act, done);
  useLayoutEffect(() => {
    const shown = dialog.current;
    shown?.showModal();
    shown?.querySelector<HTMLElement>(":is(input, select, textarea):enabled:not([readonly])")?.focus();
    // Closing gives the focus back to where it was.
    return () => shown?.close();
  }, []);
  return createPortal(
    <dialog ref={dialog} aria-labelledby={titleId} className={isWide ? "wide" : ""} onCancel={onClose}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          event.stopPropagation();
          action.mutate(undefined, { onSuccess: onClose });
        }}
      >
        <div className="dialog-head">
          <h2 id={titleId}>{title}</h2>
          <Button look="quiet" icon={X} aria-label="Close" onClick={onClose} />
        </div>
        <div className="dialog-body stack">{children}</div>
        <div className="dialog-foot stack">
          {outcome}
          {action.error && <Notice tone="bad">{action.error.message}</Notice>}
          <div className="row">
            {more}
            <span className="grow" />
            <Button onClick={onClose}>Back</Button>
            <Button type="submit" look={isDangerous ? "danger" : "primary"} writes={!isLocal} busy={action.isPending}>
              {verb}
            </Button>
          </div>
        </div>
      </form>
    </dialog>,
    document.body,
  );
}

/** A button, and the dialog that it opens. */
export function DialogButton({
  dialog,
  ...look
}: Look & { "aria-label"?: string; dialog: (onClose: () => void) => ReactNode }): ReactNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <Button writes onClick={() => setOpen(true)} {...look} />
      {isOpen && dialog(() => setOpen(false))}
    </>
  );
}

type ConfirmProps = Look &
  Pick<FormProps, "title" | "verb" | "act" | "done"> & { "aria-label"?: string; consequence: ReactNode };

/** For what cannot be undone. */
export function ConfirmButton({ title, verb, act, done, consequence, ...look }: ConfirmProps): ReactNode {
  return (
    <DialogButton
      {...look}
      dialog={(onClose) => (
        <FormDialog {...{ title, verb, act, done, onClose }} isDangerous>
          <p>{consequence}</p>
        </FormDialog>
      )}
    />
  );
}
