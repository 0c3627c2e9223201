import type { ComponentChildren, VNode } from "preact";
import { useEffect } from "preact/hooks";

import { useLocation } from "../lib/location";

interface HeaderProps {
  title: string;
  /** The pages above this one: each one's name and address. */
  trail?: [string, string][];
  badge?: ComponentChildren;
  /** Its actions. */
  children?: ComponentChildren;
}

export function PageHeader({ title, trail = [], badge, children }: HeaderProps): VNode {
  useEffect(() => {
    document.title = `${title} · Berth`;
  }, [title]);
  return (
    <header class="page-header">
      {trail.length > 0 && (
        <nav class="trail" aria-label="Breadcrumbs">
          {trail.map(([name, href]) => (
            <a key={href} href={href}>
              {name}
            </a>
          ))}
        </nav>
      )}
      <h1>{title}</h1>
      {badge}
      <div class="actions">{children}</div>
    </header>
  );
}

interface SectionProps {
  title: string;
  aside?: ComponentChildren;
  children: ComponentChildren;
}

export function Section({ title, aside, children }: SectionProps): VNode {
  return (
    <section aria-label={title}>
      <div class="section-head">
        <h2>{title}</h2>
        {aside}
      </div>
      {children}
    </section>
  );
}

/** The first tab is the page at `base` itself. */
export function Tabs({ base, tabs }: { base: string; tabs: [name: string, suffix: string][] }): VNode {
  const path = useLocation().pathname;
  const current = tabs.findLast(([, suffix]) => path.endsWith(suffix));
  return (
    <nav class="tabs" aria-label="Tabs">
      {tabs.map((tab) => (
        <a key={tab[0]} href={base + tab[1]} aria-current={tab === current ? "page" : undefined}>
          {tab[0]}
        </a>
      ))}
    </nav>
  );
}

/** Leaves out the facts that have no value. */
export function Facts({ facts }: { facts: Record<string, ComponentChildren> }): VNode {
  const known = Object.entries(facts).filter(([, value]) => value || value === 0);
  return (
    <dl class="facts card">
      {known.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
