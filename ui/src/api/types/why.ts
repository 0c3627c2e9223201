export interface Subject {
  Kind: "job" | "allocation" | "volume" | "plugin" | "node" | "deployment";
  ID: string;
  Name: string;
  Namespace: string;
}

export interface Explanation {
  Subject: Subject;
  Verdict: "ok" | "waiting" | "stuck";
  Chain: { Subject: Subject; Cause: string; Text: string; Detail?: string[] | null }[] | null;
  Next: string;
  Advice: { Text: string; Command?: string }[] | null;
}
