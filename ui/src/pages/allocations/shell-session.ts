// Loaded only when a terminal is opened: it is larger than all the rest.
import { FitAddon } from "@xterm/addon-fit";
import { Terminal } from "@xterm/xterm";

import { token, v1, withQuery } from "../../api/client";

export interface Command {
  allocId: string;
  task: string;
  words: string[];
}

interface Output {
  stdout?: { data?: string };
  stderr?: { data?: string };
  exited?: boolean;
  result?: { exit_code?: number };
  error?: string;
}

const toBase64 = (text: string) =>
  btoa(Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join(""));
const fromBase64 = (text: string) => Uint8Array.from(atob(text), (character) => character.charCodeAt(0));

function connect({ allocId, task, words }: Command, terminal: Terminal): WebSocket {
  const query = {
    task,
    command: JSON.stringify(words),
    tty: true,
    tty_height: terminal.rows,
    tty_width: terminal.cols,
  };
  const address = location.origin.replace(/^http/, "ws") + withQuery(v1`client/allocation/${allocId}/exec`, query);
  return new WebSocket(address, token.get() ? ["berth", `berth.token.${token.get()}`] : []);
}

/** Runs the command on a terminal inside `parent`. Returns what hangs up and removes it. */
export function openSession(parent: HTMLElement, command: Command, onEnd: (how: string) => void): () => void {
  const terminal = new Terminal({
    fontSize: 13,
    minimumContrastRatio: 4.5,
    fontFamily: getComputedStyle(parent).fontFamily,
    theme: { background: "#0d1319" },
  });
  const fit = new FitAddon();
  terminal.loadAddon(fit);
  terminal.open(parent);
  fit.fit();
  const resizes = new ResizeObserver(() => fit.fit());
  resizes.observe(parent);

  const socket = connect(command, terminal);
  const send = (message: object) => {
    if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify(message));
  };
  terminal.onData((keys) => send({ stdin: { data: toBase64(keys) } }));
  terminal.onResize(({ rows, cols }) => send({ tty_size: { height: rows, width: cols } }));

  // A browser does not tell why a WebSocket was refused.
  let ending = "No terminal could be opened. The task must be running, and your token needs alloc-exec.";
  socket.onopen = () => {
    ending = "The connection was lost.";
    terminal.focus();
  };
  socket.onmessage = ({ data }: MessageEvent<string>) => {
    const output = JSON.parse(data) as Output;
    terminal.write(fromBase64(output.stdout?.data ?? output.stderr?.data ?? ""));
    if (output.exited) ending = `The command has ended with code ${output.result?.exit_code ?? 0}.`;
    if (output.error) ending = output.error;
  };
  socket.onclose = () => onEnd(ending);

  return () => {
    socket.onclose = null;
    socket.close();
    resizes.disconnect();
    terminal.dispose();
  };
}
