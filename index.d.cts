// For CommonJS projects. Node loads the same ES module for `require`.
import type * as api from "./index.js" with { "resolution-mode": "import" };

export type * from "./index.js" with { "resolution-mode": "import" };
export const waitSession: typeof api.waitSession;
export const checkSession: typeof api.checkSession;
export const waitSessions: typeof api.waitSessions;
export const watchSessions: typeof api.watchSessions;
export const listSessions: typeof api.listSessions;
export const SessionsWaitError: typeof api.SessionsWaitError;
export type SessionsWaitError = api.SessionsWaitError;
