import { links } from "../lib/links";

export interface Section {
  name: string;
  href: string;
  /** An SVG path in a box of 16 by 16. */
  icon: string;
  hasNamespaces?: boolean;
}

export const sections: Section[] = [
  { name: "Overview", href: links.overview, icon: "M1 8h3l2-5 4 10 2-5h3", hasNamespaces: true },
  { name: "Jobs", href: links.jobs, icon: "M2 5h12v8H2zM6 5V3h4v2M2 9h12", hasNamespaces: true },
  { name: "Deployments", href: links.deployments, icon: "M8 11V2M4 6l4-4 4 4M2 14h12", hasNamespaces: true },
  {
    name: "Allocations",
    href: links.allocations,
    icon: "M2 2h5v5H2zM9 2h5v5H9zM2 9h5v5H2zM9 9h5v5H9z",
    hasNamespaces: true,
  },
  {
    name: "Storage",
    href: links.storage,
    icon: "M2 4c0-3 12-3 12 0S2 7 2 4v8c0 3 12 3 12 0V4M2 8c0 3 12 3 12 0",
    hasNamespaces: true,
  },
  { name: "Services", href: links.services, icon: "M6 2h4v4H6zM8 6v3M3 14V9h10v5M8 9v5", hasNamespaces: true },
  { name: "Variables", href: links.variables, icon: "M3 7h10v7H3zM5 7V5a3 3 0 0 1 6 0v2", hasNamespaces: true },
  { name: "Nodes", href: links.nodes, icon: "M2 3h12v8H2zM5 14h6M8 11v3" },
  { name: "Servers", href: links.servers, icon: "M2 2h12v5H2zM2 9h12v5H2zM5 4.5h1M5 11.5h1" },
];
