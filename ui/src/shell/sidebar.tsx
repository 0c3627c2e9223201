import type { VNode } from "preact";

import { read, v1, withQuery } from "../api/client";
import { useOnce } from "../api/once";
import { links } from "../lib/links";
import { useLocation } from "../lib/location";
import { allNamespaces, useNamespace } from "../lib/namespace";
import { sections } from "./sections";

interface AgentSelf {
  config: { UI: { Label: { Text: string; BackgroundColor: string; TextColor: string } } };
}

const loadAgent = () => read<AgentSelf>(v1`agent/self`);

/** The agent's `ui.label`, which tells one cluster from another. */
function ClusterLabel(): VNode | null {
  const label = useOnce(loadAgent).data?.config.UI.Label;
  if (!label?.Text) return null;
  return (
    <span class="tag" style={{ backgroundColor: label.BackgroundColor, color: label.TextColor }}>
      {label.Text}
    </span>
  );
}

export function Sidebar(): VNode {
  const path = useLocation().pathname;
  const namespace = useNamespace();
  const current = sections.findLast(({ href }) =>
    href === links.overview ? /^\/ui\/?$/.test(path) : path.startsWith(href),
  );
  return (
    <aside class="sidebar">
      <div class="brand">
        <a href={links.overview}>Berth</a>
        <ClusterLabel />
      </div>
      <nav aria-label="Sections">
        {sections.map((section) => (
          <a
            key={section.name}
            aria-label={section.name}
            href={
              section.hasNamespaces && namespace !== allNamespaces
                ? withQuery(section.href, { namespace })
                : section.href
            }
            aria-current={section === current ? "page" : undefined}
          >
            <svg viewBox="0 0 16 16" aria-hidden="true">
              <path d={section.icon} />
            </svg>
            <span>{section.name}</span>
          </a>
        ))}
      </nav>
    </aside>
  );
}
