import type { ReactNode } from "react";
import { fetchJson, keepCredentials } from "../api/client";
import { useAction } from "../api/queries";
import type { Access } from "../api/server";
import { useDraft } from "../lib/hooks";
import { Button } from "../ui/Button";
import { Check, TextField } from "../ui/Fields";
import { Notice } from "../ui/States";
import logo from "./erne.svg";

export function SignIn({ hasBasic }: { hasBasic: boolean }): ReactNode {
  const [{ user, secret, lasting }, change] = useDraft({ user: "", secret: "", lasting: false });
  const signIn = useAction(async () => {
    // The server takes a token as the password too, and this way any text makes a valid header.
    const pair = new TextEncoder().encode(`${user}:${user ? secret : secret.trim()}`);
    const authorization = `Basic ${btoa(String.fromCharCode(...pair))}`;
    const { access } = await fetchJson<Access>("access", { authorization });
    if (access === "none") throw new Error(user ? "The user or the password is wrong." : "That token is wrong.");
    keepCredentials(authorization, lasting);
  });
  return (
    <main className="sign-in">
      <form
        className="card card-body stack"
        onSubmit={(event) => {
          event.preventDefault();
          signIn.mutate();
        }}
      >
        <h1 className="brand">
          <img src={logo} alt="" /> Sign in to Erne
        </h1>
        {hasBasic && (
          <TextField
            label="User"
            hint="Leave it empty for a token."
            autoComplete="username"
            value={user}
            onChange={(text) => change({ user: text })}
          />
        )}
        <TextField
          label={hasBasic ? "Password or token" : "Token"}
          hint="The server's `ERNE_TOKEN`, or its `ERNE_READ_TOKEN` to only look."
          type="password"
          autoComplete="current-password"
          autoFocus
          required
          value={secret}
          onChange={(text) => change({ secret: text })}
        />
        <Check checked={lasting} onChange={(checked) => change({ lasting: checked })}>
          Stay signed in on this device
        </Check>
        {signIn.error && <Notice tone="bad">{signIn.error.message}</Notice>}
        <Button type="submit" look="primary" busy={signIn.isPending}>
          Sign in
        </Button>
      </form>
    </main>
  );
}
