import type { ComponentChildren, VNode } from "preact";

import type { ApiError } from "../api/client";
import type { Live } from "../api/live";
import { SignInForm } from "./sign-in-form";

export function Empty({ children }: { children: ComponentChildren }): VNode {
  return <div class="empty card">{children}</div>;
}

export function Notice({ tone, children }: { tone: "bad" | "warn" | "good"; children: ComponentChildren }): VNode {
  return (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : "status"}>
      {children}
    </div>
  );
}

function Failure({ error }: { error: ApiError }): VNode {
  const title = { 403: "Not allowed", 404: "Not found" }[error.status] ?? "This cannot be loaded";
  return (
    <div class="empty card" role="alert">
      <strong>{title}</strong>
      <p class="verbatim">{error.message}</p>
      {error.status === 403 && /permission|token/i.test(error.message) && <SignInForm />}
    </div>
  );
}

interface LoadedProps<T> {
  live: Live<T>;
  children: (data: T) => ComponentChildren;
}

/** Shows the data, or that it is loading, or why there is none. */
export function Loaded<T>({ live: { data, error }, children }: LoadedProps<T>): VNode {
  if (data === undefined) {
    if (error) return <Failure error={error} />;
    return (
      <div class="empty card loading" role="status">
        Loading…
      </div>
    );
  }
  return (
    <>
      {error && error.status !== 0 && <Notice tone="warn">This may be out of date: {error.message}</Notice>}
      {children(data)}
    </>
  );
}
