// Expressions for the API's `filter` parameter. "" stands for no condition.

export function anyContains(fields: string[], text: string): string {
  if (!text) return "";
  const pattern = JSON.stringify("(?i)" + text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  return `(${fields.map((field) => `${field} matches ${pattern}`).join(" or ")})`;
}

export function equals(field: string, value: string): string {
  return value ? `${field} == ${JSON.stringify(value)}` : "";
}

export function allOf(...conditions: string[]): string {
  return conditions.filter(Boolean).join(" and ");
}
