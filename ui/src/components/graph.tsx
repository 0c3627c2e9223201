import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";

export interface Sample<T> {
  at: number;
  value: T;
}

const windowMs = 120_000;

/** The values of the last two minutes. The agents keep none, so they begin when the page opens. */
export function useSamples<T>(latest: T | undefined): Sample<T>[] {
  const [samples, setSamples] = useState<Sample<T>[]>([]);
  useEffect(() => {
    if (latest === undefined) return;
    const at = Date.now();
    setSamples((old) => [...old.filter((sample) => at - sample.at <= windowMs), { at, value: latest }]);
  }, [latest]);
  return samples;
}

interface Props<T> {
  title: string;
  samples: Sample<T>[];
  measure: (value: T) => number;
  limit: number;
  format: (amount: number) => string;
}

export function Graph<T>({ title, samples, measure, limit, format }: Props<T>): VNode {
  const amounts = samples.map((sample) => measure(sample.value));
  const peak = Math.max(...amounts, 0);
  // Far below the limit, the scale follows the use, which would otherwise be a flat line.
  const top = 1.1 * Math.max(peak, Math.min(limit, 4 * peak), 1);
  const began = samples[0]?.at ?? 0;
  const span = Math.max((samples.at(-1)?.at ?? 0) - began, 1);
  const y = (amount: number) => 100 - (100 * amount) / top;
  const points = samples.map((sample) => `${(100 * (sample.at - began)) / span},${y(measure(sample.value))}`);
  const line = [...points, `100,${y(amounts.at(-1) ?? 0)}`].join(" ");
  return (
    <figure class="graph card">
      <figcaption>
        <span>{title}</span>
        <span>
          <strong>{format(amounts.at(-1) ?? 0)}</strong> of {format(limit)}
        </span>
      </figcaption>
      <svg viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true">
        <polygon points={`0,100 ${line} 100,100`} />
        <polyline points={line} />
        {limit < top && <line x1="0" x2="100" y1={y(limit)} y2={y(limit)} />}
      </svg>
      <small>
        <span>{Math.round(span / 1000)} s ago</span>
        <span>peak {format(peak)}</span>
        <span>now</span>
      </small>
    </figure>
  );
}
