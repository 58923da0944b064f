/** Prints a table a row at a time, since a row may take minutes. */
export function startTable(names: string[], headings: string[]): (name: string, cells: string[]) => void {
  const nameWidth = Math.max(...names.map((name) => name.length));
  const widths = headings.map((heading) => Math.max(heading.length, 9));
  const print = (name: string, cells: string[]) =>
    console.log([name.padEnd(nameWidth), ...cells.map((cell, column) => cell.padStart(widths[column]))].join("  "));
  print("", headings);
  return print;
}
