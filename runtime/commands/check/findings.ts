/** What `check` found, as text, as JSON and as JUnit XML. */

import { floatJson } from "../json.ts";
import { printJson, printLine } from "../output.ts";
import type { Origin } from "../report.ts";
import { counted } from "../wording.ts";

/** On one backend, about one set of data or one budget. */
export interface Finding {
  backend: string;
  name: string;
  passed: boolean;
  /** A line for each thing that is wrong, or what was measured. */
  details: string[];
  largestError?: number;
  /** The node that --locate blames. */
  node?: Origin | undefined;
}

export const failureCount = (findings: Finding[]): number => findings.filter(({ passed }) => !passed).length;

export function printFindings(findings: Finding[], json: boolean): void {
  const failures = failureCount(findings);
  if (json) {
    const results = findings.map(({ backend, name, passed, details, largestError, node }) => ({
      backend,
      name,
      passed,
      message: details.join("\n"),
      largestError: largestError === undefined ? undefined : floatJson(largestError),
      node,
    }));
    printJson({ passed: failures === 0, results });
    return;
  }
  for (const { backend, name, passed, details } of findings) {
    const lines = [name, ...details].join(passed ? ": " : "\n        ");
    printLine(`${passed ? "ok  " : "FAIL"}  ${backend.padEnd(6)}  ${lines}`);
  }
  const all = counted(findings.length, "check");
  printLine(failures === 0 ? `${all} passed` : `${failures} of ${all} failed`);
}

/** XML has no way to write most control characters. */
const escapeXml = (raw: string) =>
  raw.replace(/[<>&"'\n]/g, (mark) => `&#${mark.charCodeAt(0)};`).replace(/[^ -\ufffd]/g, " ");

export function toJunit(findings: Finding[], suite: string): string {
  const counts = `tests="${findings.length}" failures="${failureCount(findings)}"`;
  const cases = findings.map(({ backend, name, passed, details }) => {
    const message = escapeXml(details.join("\n"));
    const rest = passed ? "/>" : `><failure message="${message}">${message}</failure></testcase>`;
    return `    <testcase classname="${backend}" name="${escapeXml(name)}"${rest}`;
  });
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites ${counts}>`,
    `  <testsuite name="${escapeXml(suite)}" ${counts}>`,
    ...cases,
    "  </testsuite>",
    "</testsuites>\n",
  ].join("\n");
}
