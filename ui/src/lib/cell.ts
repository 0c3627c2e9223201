import { useEffect, useState } from "preact/hooks";

/** A value outside the component tree that components can follow. */
export class Cell<T> {
  private readonly listeners = new Set<() => void>();

  constructor(private value: T) {}

  get(): T {
    return this.value;
  }

  set(value: T): void {
    if (value === this.value) return;
    this.value = value;
    for (const listener of [...this.listeners]) listener();
  }

  /** Returns what ends the subscription. */
  subscribe(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }
}

export function useCell<T>(cell: Cell<T>): T {
  const [, setSeen] = useState(cell.get());
  useEffect(() => {
    const follow = () => setSeen(cell.get());
    follow();
    return cell.subscribe(follow);
  }, [cell]);
  return cell.get();
}

/** Kept in the browser and shared between its tabs. Where storage is forbidden, it lasts until a reload. */
export function storedCell(key: string, fallback: string): Cell<string> {
  const cell = new Cell(fallback);
  try {
    const storage = localStorage;
    const load = () => cell.set(storage.getItem(key) ?? fallback);
    load();
    addEventListener("storage", load);
    cell.subscribe(() => (cell.get() === fallback ? storage.removeItem(key) : storage.setItem(key, cell.get())));
  } catch (error) {
    console.warn(`${key} cannot be remembered`, error);
  }
  return cell;
}
