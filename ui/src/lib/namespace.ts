import { storedCell, useCell } from "./cell";
import { setParameters, useParameter } from "./location";

export const allNamespaces = "*";
const remembered = storedCell("berth.namespace", allNamespaces);

/** The namespace that lists show: the link's, or else the one last chosen. */
export function useNamespace(): string {
  const [linked] = useParameter("namespace");
  const fallback = useCell(remembered);
  return linked || fallback;
}

export function chooseNamespace(name: string): void {
  remembered.set(name);
  setParameters({ namespace: name });
}

/** The namespace for something new. */
export function useHomeNamespace(): string {
  const namespace = useNamespace();
  return namespace === allNamespaces ? "default" : namespace;
}
