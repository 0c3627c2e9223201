import type { VNode } from "preact";
import { useState } from "preact/hooks";

import { request, token, v1 } from "../api/client";
import { messageOf } from "../lib/format";

async function signIn(secret: string): Promise<void> {
  if (!/^[\w.-]+$/.test(secret)) throw new Error("That is no token's secret ID.");
  await request(v1`acl/token/self`, { secret });
  token.set(secret);
}

export function SignInForm(): VNode {
  const [secret, setSecret] = useState("");
  const [refusal, setRefusal] = useState("");
  const submit = (event: Event) => {
    event.preventDefault();
    signIn(secret.trim()).catch((error: unknown) => setRefusal(messageOf(error)));
  };
  return (
    <form class="sign-in" onSubmit={submit}>
      <input
        type="password"
        aria-label="Secret ID"
        placeholder="A token's secret ID"
        autocomplete="off"
        required
        value={secret}
        onInput={(event) => setSecret(event.currentTarget.value)}
      />
      <button class="primary">Sign in</button>
      {refusal && <p class="text-bad">{refusal}</p>}
    </form>
  );
}
