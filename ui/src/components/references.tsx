import type { VNode } from "preact";

import { shortId } from "../lib/format";
import { links } from "../lib/links";

export function AllocationLink({ id }: { id: string }): VNode {
  return (
    <a class="id" href={links.allocation(id)}>
      {shortId(id)}
    </a>
  );
}

export function JobLink({ id, namespace }: { id: string; namespace: string }): VNode {
  return <a href={links.job(id, namespace)}>{id}</a>;
}

export function NodeLink({ id, name }: { id: string; name?: string }): VNode {
  return <a href={links.node(id)}>{name || shortId(id)}</a>;
}
