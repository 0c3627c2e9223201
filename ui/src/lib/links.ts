// The address of each page. They are Nomad's where it has the page, so that bookmarks keep working.

const encode = encodeURIComponent;
const scoped = (id: string, namespace: string) => `${encode(id)}@${encode(namespace)}`;

export const links = {
  overview: "/ui/",
  jobs: "/ui/jobs",
  newJob: "/ui/jobs/run",
  job: (id: string, namespace: string): string => `/ui/jobs/${scoped(id, namespace)}`,
  deployments: "/ui/deployments",
  deployment: (id: string): string => `/ui/deployments/${encode(id)}`,
  allocations: "/ui/allocations",
  allocation: (id: string): string => `/ui/allocations/${encode(id)}`,
  storage: "/ui/storage",
  volume: (id: string, namespace: string): string => `/ui/storage/volumes/csi/${scoped(id, namespace)}`,
  plugin: (id: string): string => `/ui/storage/plugins/${encode(id)}`,
  nodes: "/ui/clients",
  node: (id: string): string => `/ui/clients/${encode(id)}`,
  services: "/ui/services",
  service: (name: string, namespace: string): string => `/ui/services/${scoped(name, namespace)}`,
  variables: "/ui/variables",
  newVariable: "/ui/variables/new",
  variable: (path: string, namespace: string): string => `/ui/variables/var/${scoped(path, namespace)}`,
  servers: "/ui/servers",
  signIn: "/ui/settings/tokens",
};

/** Whether an address that a job supplies may become a link. */
export function isWebAddress(url: string): boolean {
  return /^https?:\/\//i.test(url);
}
