// The chart in docs/performance.md.
import { writeFileSync } from "node:fs";
import { ms } from "./measure.mjs";

const TITLE = "From a child's last byte to its parent's next model request, median";
const [LEFT, LONGEST, ROW] = [130, 380, 34];

/** `times` maps each wait to its milliseconds. The first is ours. */
export function writeChart(times) {
  const scale = LONGEST / Math.max(...Object.values(times));
  const bars = Object.entries(times).map(([name, time], index) => {
    const [top, width] = [44 + index * ROW, Math.round(time * scale)];
    return `  <text x="${LEFT - 10}" y="${top + 17}" text-anchor="end">${name}</text>
  <rect x="${LEFT}" y="${top}" width="${width}" height="24" fill="${index === 0 ? "#1f6feb" : "#afb8c1"}"/>
  <text x="${LEFT + width + 8}" y="${top + 17}">${ms(time)}</text>`;
  });
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="600" height="${50 + bars.length * ROW}" font-family="sans-serif" font-size="14">
  <rect width="100%" height="100%" fill="white"/>
  <text x="16" y="26" font-weight="bold">${TITLE}</text>
${bars.join("\n")}
</svg>
`;
  writeFileSync(new URL("../docs/wake.svg", import.meta.url), svg);
}
