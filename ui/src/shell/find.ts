import { read, v1 } from "../api/client";
import { shortId } from "../lib/format";
import { links } from "../lib/links";
import { sections } from "./sections";

export interface Hit {
  kind: string;
  name: string;
  note?: string;
  href: string;
}

interface Matches<T> {
  Matches: Record<string, T[] | null> | null;
}

const hitsOfEachKind = 6;

function search<T>(target: string, body: object, signal: AbortSignal): Promise<Matches<T>> {
  return read(`${target}?namespace=*`, { method: "PUT", body: { ...body, Context: "all" }, signal });
}

async function findByName(text: string, signal: AbortSignal): Promise<Hit[]> {
  const found = await search<{ ID: string; Scope?: string[] }>(v1`search/fuzzy`, { Text: text }, signal);
  const hits = (
    context: string,
    kind: string,
    describe: (name: string, scope: string[]) => Omit<Hit, "kind" | "name">,
  ) =>
    (found.Matches?.[context] ?? [])
      .toSorted((one, other) => one.ID.length - other.ID.length)
      .slice(0, hitsOfEachKind)
      .map(({ ID, Scope }) => ({ kind, name: ID, ...describe(ID, Scope ?? []) }));
  return [
    ...hits("jobs", "job", (_, [space = "", id = ""]) => ({ note: space, href: links.job(id, space) })),
    ...hits("volumes", "volume", (id, [space = ""]) => ({ note: space, href: links.volume(id, space) })),
    ...hits("nodes", "node", (_, [id = ""]) => ({ href: links.node(id) })),
    ...hits("plugins", "plugin", (id) => ({ href: links.plugin(id) })),
    ...hits("vars", "variable", (path, [space = ""]) => ({ note: space, href: links.variable(path, space) })),
    ...hits("allocs", "allocation", (_, [, id = ""]) => ({ note: shortId(id), href: links.allocation(id) })),
  ];
}

async function findById(text: string, signal: AbortSignal): Promise<Hit[]> {
  if (!/^[0-9a-f][0-9a-f-]{3,}$/.test(text)) return [];
  const found = await search<string>(v1`search`, { Prefix: text }, signal);
  const hits = (context: string, kind: "allocation" | "node" | "deployment") =>
    (found.Matches?.[context] ?? []).slice(0, hitsOfEachKind).map((id) => ({ kind, name: id, href: links[kind](id) }));
  return [...hits("allocs", "allocation"), ...hits("nodes", "node"), ...hits("deployment", "deployment")];
}

export async function find(text: string, signal: AbortSignal): Promise<Hit[]> {
  const pages = sections
    .filter(({ name }) => name.toLowerCase().startsWith(text.toLowerCase()))
    .map(({ name, href }) => ({ kind: "page", name, href }));
  if (text.length < 2) return pages;
  const [byId, byName] = await Promise.all([findById(text, signal), findByName(text, signal)]);
  return [...pages, ...byId, ...byName];
}
