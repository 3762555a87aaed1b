import { X } from "lucide-react";
import type { ReactNode } from "react";
import { createStore, useStore } from "../lib/hooks";

interface Toast {
  id: number;
  tone: "good" | "warning" | "bad";
  title: string;
  detail: string;
}

const MOST_TOASTS = 4;
const toasts = createStore<Toast[]>([]);
let lastId = 0;

function dismiss(id: number): void {
  toasts.set(toasts.get().filter((other) => other.id !== id));
}

/** Good news goes away by itself. The rest stays until it is closed. */
export function toast(tone: Toast["tone"], title: string, detail = ""): void {
  const id = ++lastId;
  toasts.set([...toasts.get().slice(1 - MOST_TOASTS), { id, tone, title, detail }]);
  if (tone === "good") setTimeout(() => dismiss(id), 4000);
}

export function Toasts(): ReactNode {
  return (
    <div className="toasts" role="status">
      {useStore(toasts).map(({ id, tone, title, detail }) => (
        <div key={id} className={`toast ${tone}`}>
          <div>
            <strong>{title}</strong>
            {detail && <p className="lines">{detail}</p>}
          </div>
          <button type="button" className="button quiet iconic" aria-label="Dismiss" onClick={() => dismiss(id)}>
            <X />
          </button>
        </div>
      ))}
    </div>
  );
}
