import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";

/** An example in a language, by default the first, on a page of the manual, pointed at a test's gateway. */
export async function exampleIn(page: string, language: string, gatewayUrl: string, index = 0): Promise<string> {
  const manual = await readFile(new URL(`../../../../docs/${page}`, import.meta.url), "utf8");
  const example = [...manual.matchAll(new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, "gs"))][index]?.[1];
  assert.ok(example, `${page} has no ${language} example`);
  return example.replaceAll("http://127.0.0.1:8080", gatewayUrl);
}
