import { LoaderCircle, type LucideIcon } from "lucide-react";
import type { ButtonHTMLAttributes, ReactNode } from "react";
import { Link } from "react-router";
import { useAction } from "../api/queries";
import { useCanWrite } from "../api/server";
import { toast } from "./Toasts";

export interface Look {
  look?: "primary" | "danger" | "quiet";
  icon?: LucideIcon;
  /** Whether it needs the token that may change things. */
  writes?: boolean;
  children?: ReactNode;
}

type Props = Look & ButtonHTMLAttributes<HTMLButtonElement> & { busy?: boolean };

export function Button({ look, icon: Icon, writes, busy, children, disabled, onClick, ...rest }: Props): ReactNode {
  const isDenied = !useCanWrite() && writes;
  return (
    <button
      type="button"
      className={`button ${look ?? ""} ${children ? "" : "iconic"}`}
      disabled={disabled || isDenied}
      title={isDenied ? "Your token allows only reading" : rest["aria-label"]}
      // A disabled button would lose the focus.
      aria-disabled={busy || undefined}
      onClick={busy ? (event) => event.preventDefault() : onClick}
      {...rest}
    >
      {busy ? <LoaderCircle className="spinning" /> : Icon && <Icon />}
      {children}
    </button>
  );
}

export function LinkButton({ to, ...look }: Look & { to: string }): ReactNode {
  const Icon = look.icon;
  if (!useCanWrite() && look.writes) return <Button {...look} />;
  return (
    <Link to={to} className={`button ${look.look ?? ""}`}>
      {Icon && <Icon />}
      {look.children}
    </Link>
  );
}

/** Changes something at once, and tells how that went. */
export function ActionButton({
  act,
  done,
  ...rest
}: Props & { act: () => Promise<unknown>; done?: string }): ReactNode {
  const action = useAction(act, done);
  const onError = (failure: Error) => toast("bad", "That did not work", failure.message);
  return <Button writes busy={action.isPending} onClick={() => void action.mutateAsync().catch(onError)} {...rest} />;
}
