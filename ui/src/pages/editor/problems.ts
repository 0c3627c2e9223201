export interface Problem {
  file: "job" | "variables";
  /** From 1, or 0 where the problem has no place. */
  line: number;
  column: number;
  text: string;
}

const placed = /^(input|variables)\.hcl:(\d+):(\d+): (.*)$/;
const excerpt = /^[ \d]+ \| /;

/** Reads the error of /v1/jobs/parse, in which each problem is followed by an excerpt of its line. */
export function problemsIn(message: string): Problem[] {
  return message
    .split("\n")
    .filter((line) => line.trim() && !excerpt.test(line))
    .map((text) => {
      const [, file, line, column, problem] = placed.exec(text) ?? [];
      return {
        file: file === "variables" ? "variables" : "job",
        line: Number(line ?? 0),
        column: Number(column ?? 0),
        text: problem ?? text.replace(/^input\.hcl: /, ""),
      };
    });
}
