import { Pencil, Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import { ConfirmButton, DialogButton } from "../../ui/Dialog";

interface Props {
  name: string;
  editor: (onClose: () => void) => ReactNode;
  onDelete: () => Promise<unknown>;
  /** What deleting it does. */
  consequence: string;
  children?: ReactNode;
}

/** The buttons at the end of a definition's row. */
export function RowActions({ name, editor, onDelete, consequence, children }: Props): ReactNode {
  return (
    <div className="row">
      {children}
      <DialogButton icon={Pencil} aria-label={`Edit ${name}`} dialog={editor} />
      <ConfirmButton
        icon={Trash2}
        aria-label={`Delete ${name}`}
        title={`Delete ${name}?`}
        verb="Delete"
        done={`${name} is deleted`}
        act={onDelete}
        consequence={consequence}
      />
    </div>
  );
}
