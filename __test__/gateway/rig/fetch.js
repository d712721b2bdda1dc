// Downloads what the live tests need, so that they can then run with no network, and side by side.
import { installBun, installHost } from "./host.js";
import { NEWEST, releases } from "./releases.js";

for (const release of new Set([...releases(), NEWEST])) await installHost(release);
await installBun();
