import type { VNode } from "preact";
import { useErrorBoundary } from "preact/hooks";

import { isReachable, token } from "../api/client";
import { Notice } from "../components/states";
import { Toast } from "../components/toast";
import { useCell } from "../lib/cell";
import { messageOf } from "../lib/format";
import { useLocation } from "../lib/location";
import { Page } from "./routes";
import { Sidebar } from "./sidebar";
import { TopBar } from "./top-bar";

function Guard({ children }: { children: VNode }): VNode {
  const fault: unknown = useErrorBoundary()[0];
  return fault ? <Notice tone="bad">This page cannot be shown: {messageOf(fault)}</Notice> : children;
}

export function App(): VNode {
  const path = useLocation().pathname;
  const secret = useCell(token);
  const isConnected = useCell(isReachable);
  // The keys keep what one token or page has loaded from showing under another.
  return (
    <>
      <div class="app" key={secret}>
        <Sidebar />
        <TopBar />
        <main>
          {!isConnected && <Notice tone="bad">The agent does not answer. This page catches up when it does.</Notice>}
          <Guard key={path}>
            <Page path={path} />
          </Guard>
        </main>
      </div>
      <Toast />
    </>
  );
}
