import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useState } from "preact/hooks";

import { read, token, v1 } from "../api/client";
import { storedCell, useCell } from "../lib/cell";
import { links } from "../lib/links";
import { allNamespaces, chooseNamespace, useNamespace } from "../lib/namespace";
import { Search } from "./search";

const theme = storedCell("berth.theme", "system");

function NamespaceSwitch(): VNode {
  const current = useNamespace();
  const [known, setKnown] = useState<string[]>([]);
  // A refusal is shown by the page, which is refused too.
  const load = () => {
    read<{ Name: string }[]>(v1`namespaces`).then(
      (spaces) => setKnown(spaces.map((space) => space.Name)),
      () => undefined,
    );
  };
  useEffect(load, []);
  return (
    <select
      aria-label="Namespace"
      onFocus={load}
      value={current}
      onChange={(event) => chooseNamespace(event.currentTarget.value)}
    >
      {[...new Set([allNamespaces, ...known, current])].map((name) => (
        <option key={name} value={name}>
          {name === allNamespaces ? "All namespaces" : name}
        </option>
      ))}
    </select>
  );
}

function ThemeSwitch(): VNode {
  const current = useCell(theme);
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = current;
  }, [current]);
  return (
    <select aria-label="Theme" value={current} onChange={(event) => theme.set(event.currentTarget.value)}>
      <option value="system">Auto</option>
      <option value="light">Light</option>
      <option value="dark">Dark</option>
    </select>
  );
}

function opensSearch(event: KeyboardEvent): boolean {
  const target = event.target instanceof Element ? event.target : null;
  if (target?.closest(".terminal, dialog")) return false;
  if (event.ctrlKey || event.metaKey) return event.key === "k";
  return event.key === "/" && !target?.closest("input, textarea");
}

export function TopBar(): VNode {
  const [isSearching, setSearching] = useState(false);
  useLayoutEffect(() => {
    const listen = (event: KeyboardEvent) => {
      if (!opensSearch(event)) return;
      event.preventDefault();
      setSearching(true);
    };
    addEventListener("keydown", listen);
    return () => removeEventListener("keydown", listen);
  }, []);
  return (
    <div class="top-bar">
      <button class="search-button" onClick={() => setSearching(true)}>
        Search <kbd>/</kbd>
      </button>
      <NamespaceSwitch />
      <ThemeSwitch />
      <a class="button" href={links.signIn}>
        {token.get() ? "Token" : "Sign in"}
      </a>
      {isSearching && <Search onClose={() => setSearching(false)} />}
    </div>
  );
}
