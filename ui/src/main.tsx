import { render } from "preact";

import { read, token, v1 } from "./api/client";
import type { Token } from "./api/types/cluster";
import { announce } from "./components/toast";
import { messageOf } from "./lib/format";
import { interceptLinks, setParameters } from "./lib/location";
import { App } from "./shell/app";

/** `berth ui -authenticate` puts a one-time token in the link. */
async function signInByLink(): Promise<void> {
  const secret = new URLSearchParams(location.search).get("ott");
  if (!secret) return;
  setParameters({ ott: "" });
  try {
    const body = { OneTimeSecretID: secret };
    const reply = await read<{ Token: Token }>(v1`acl/token/onetime/exchange`, { method: "PUT", body });
    token.set(reply.Token.SecretID);
  } catch (error) {
    announce(`This link cannot sign you in: ${messageOf(error)}`, "bad");
  }
}

interceptLinks();
await signInByLink();
render(<App />, document.getElementById("app") ?? document.body);
