import { Cell, storedCell } from "../lib/cell";

export const token = storedCell("berth.token", "");
export const isReachable = new Cell(true);

/** Counts this tab's writes, so that what it shows is read again at once. */
export const writes = new Cell(0);

/** A status of 0 means that no answer came. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export type Query = Record<string, string | number | boolean | undefined>;

/** A template tag for a path under /v1, which encodes each value as one segment. */
export function v1(parts: TemplateStringsArray, ...values: string[]): string {
  return "/v1/" + String.raw(parts, ...values.map(encodeURIComponent));
}

/** Adds the parameters that have a value. */
export function withQuery(target: string, query: Query): string {
  const pairs = Object.entries(query).filter(([, value]) => value !== undefined && value !== "");
  const text = new URLSearchParams(pairs.map(([name, value]) => [name, String(value)])).toString();
  return text ? target + (target.includes("?") ? "&" : "?") + text : target;
}

interface Options {
  method?: "PUT" | "DELETE";
  body?: unknown;
  signal?: AbortSignal;
  secret?: string;
}

export async function request(target: string, { method, body, signal, secret }: Options = {}): Promise<Response> {
  // The browser would resolve such a segment, and send the request to another route.
  if (/\/\.\.?(\/|\?|$)/.test(target)) throw new ApiError(400, "a browser cannot ask for the name . or ..");
  const sent = secret ?? token.get();
  const headers = new Headers(sent ? { "X-Nomad-Token": sent } : {});
  let response: Response;
  try {
    response = await fetch(target, { method, headers, signal, body: JSON.stringify(body), cache: "no-store" });
  } catch (error) {
    if (signal?.aborted) throw error;
    isReachable.set(false);
    throw new ApiError(0, "the agent does not answer");
  }
  isReachable.set(true);
  if (!response.ok) throw new ApiError(response.status, (await response.text()).trim() || response.statusText);
  return response;
}

export async function read<T>(target: string, options: Options = {}): Promise<T> {
  return (await (await request(target, options)).json()) as T;
}

/** For what may well be missing. */
export async function readIfPresent<T>(target: string): Promise<T | undefined> {
  try {
    return await read<T>(target);
  } catch (error) {
    if (error instanceof ApiError && error.status === 404) return undefined;
    throw error;
  }
}

export async function write(method: "PUT" | "DELETE", target: string, body?: unknown): Promise<void> {
  await (await request(target, { method, body })).text();
  writes.set(writes.get() + 1);
}
