import { Cell, useCell } from "./cell";

const address = new Cell(new URL(location.href));
addEventListener("popstate", () => address.set(new URL(location.href)));

export function useLocation(): URL {
  return useCell(address);
}

export function navigate(href: string): void {
  history.pushState(null, "", href);
  address.set(new URL(location.href));
  scrollTo(0, 0);
}

/** Changes the query in place. An empty value removes its parameter. */
export function setParameters(changes: Record<string, string>): void {
  const url = new URL(location.href);
  for (const [name, value] of Object.entries(changes)) {
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
  }
  history.replaceState(null, "", url);
  address.set(url);
}

/** State that lives in the address, so that a link shows the same. */
export function useParameter(name: string): [string, (value: string) => void] {
  return [useLocation().searchParams.get(name) ?? "", (value) => setParameters({ [name]: value })];
}

/** Makes plain links to the interface's own pages work without a reload. */
export function interceptLinks(): void {
  addEventListener("click", (event) => {
    const link = event.target instanceof Element ? event.target.closest("a") : null;
    const wantsNewTab = event.ctrlKey || event.metaKey || event.shiftKey || event.altKey;
    if (!link?.getAttribute("href")?.startsWith("/ui/") || wantsNewTab) return;
    event.preventDefault();
    navigate(link.href);
  });
}
