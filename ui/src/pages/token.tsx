import type { VNode } from "preact";

import { token, v1 } from "../api/client";
import { useLive } from "../api/live";
import type { Token } from "../api/types/cluster";
import { Facts, PageHeader } from "../components/page";
import { SignInForm } from "../components/sign-in-form";
import { Empty, Loaded } from "../components/states";
import { Ago } from "../components/time";

function OwnToken(): VNode {
  const live = useLive<Token>(v1`acl/token/self`);
  return (
    <>
      <PageHeader title="Your token">
        <button onClick={() => token.set("")}>Sign out</button>
      </PageHeader>
      <Loaded live={live}>
        {(own) => (
          <Facts
            facts={{
              Name: own.Name,
              Type: own.Type,
              Policies: own.Policies?.join(", "),
              Roles: own.Roles?.map((role) => role.Name).join(", "),
              Expires: own.ExpirationTime ? <Ago time={own.ExpirationTime} /> : "never",
              Accessor: <code>{own.AccessorID}</code>,
            }}
          />
        )}
      </Loaded>
    </>
  );
}

export function TokenPage(): VNode {
  if (token.get()) return <OwnToken />;
  return (
    <>
      <PageHeader title="Sign in" />
      <Empty>
        <p>
          With ACLs on, paste a token, or run <code>berth ui -authenticate</code>. This browser keeps it until you sign
          out.
        </p>
        <SignInForm />
      </Empty>
    </>
  );
}
