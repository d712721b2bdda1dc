// Both the Node library and the OpenClaw plugin.
import { createPlugin } from "./js/plugin.js";

export { checkSession, listSessions, waitSession, waitSessions, watchSessions } from "./js/library.js";
export { SessionsWaitError } from "./js/native.js";

// OpenClaw 2026.5 resolves its SDK only for literal specifiers in the entry file. They are imported
// lazily, so that the library also runs where there is no OpenClaw.
export default createPlugin({
  visibility: () => import("openclaw/plugin-sdk/session-visibility"),
  logging: () => import("openclaw/plugin-sdk/logging-core"),
  diagnostics: () => import("openclaw/plugin-sdk/diagnostic-runtime"),
});
