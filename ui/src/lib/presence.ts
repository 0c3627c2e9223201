import { Cell } from "./cell";

type Presence = "focused" | "visible" | "hidden";

function current(): Presence {
  if (document.hidden) return "hidden";
  return document.hasFocus() ? "focused" : "visible";
}

/** A browser has six connections to an agent for all its tabs, so a tab that is not in use holds none. */
export const presence = new Cell(current());

for (const event of ["focus", "blur", "visibilitychange"]) addEventListener(event, () => presence.set(current()));
