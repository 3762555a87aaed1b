import { type ReactNode, useState } from "react";
import { Editor } from "../editor/Editor";
import { json } from "../editor/tokens";
import { parseJson } from "../lib/json";
import { FormDialog } from "./Dialog";

interface Props {
  title: string;
  value: object;
  /** It throws what is wrong with the value. */
  onChange: (value: unknown) => void;
  onClose: () => void;
}

/** For the members of a definition that its form has no field for. */
export function JsonDialog({ title, value, onChange, onClose }: Props): ReactNode {
  const [text, setText] = useState(() => JSON.stringify(value, null, 2));
  return (
    <FormDialog
      title={title}
      verb="Take into the draft"
      isWide
      isLocal
      act={() => Promise.resolve(onChange(parseJson(text)))}
      onClose={onClose}
    >
      <Editor label="JSON" size="large" language={json} value={text} onChange={setText} />
    </FormDialog>
  );
}
