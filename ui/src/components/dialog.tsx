import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

interface Props {
  label: string;
  class?: string;
  onClose: () => void;
  children: ComponentChildren;
}

/** Open for as long as it is rendered. Escape and a click beside it ask to close it. */
export function Dialog({ label, class: className, onClose, children }: Props): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    return () => element?.close();
  }, []);
  const closeIfBeside = (event: Event) => {
    if (event.target === dialog.current) onClose();
  };
  return (
    <dialog ref={dialog} class={className} aria-label={label} onClose={onClose} onMouseDown={closeIfBeside}>
      {children}
    </dialog>
  );
}
