// What the addon asks of the gateway: its rule for who sees which session, and its masking of secrets.

/** @typedef {Record<"visibility" | "logging", () => Promise<any>>} Sdk */

/**
 * @param {Sdk} sdk
 * @param {{ config: object, sessionKey?: string, sandboxed?: boolean }} caller
 * @param {(message: string) => void} warn
 */
export function hostServices(sdk, { config, sessionKey, sandboxed }, warn) {
  return {
    /**
     * Null if the rule cannot be had, and then the caller sees only its own descendants.
     * @param {{ key: string, spawnedBy?: string }[]} sessions
     * @returns {Promise<boolean[] | null>}
     */
    async allows(sessions) {
      try {
        const rules = await sdk.visibility();
        const checker = rules.createSessionVisibilityRowChecker({
          action: "history",
          requesterSessionKey: sessionKey,
          visibility: rules.resolveEffectiveSessionToolsVisibility({ cfg: config, sandboxed: sandboxed === true }),
          a2aPolicy: rules.createAgentToAgentPolicy(config),
        });
        return sessions.map((session) => checker.check(session).allowed === true);
      } catch (error) {
        warn(`OpenClaw's visibility rule is unavailable, so callers see only their descendants: ${error}`);
        return null;
      }
    },

    /**
     * @param {string[]} texts
     * @returns {Promise<string[]>}
     */
    async redact(texts) {
      const logging = await sdk.logging().catch((error) => warn(`OpenClaw's redaction is unavailable: ${error}`));
      return logging ? texts.map((text) => logging.redactToolPayloadText(text)) : texts;
    },
  };
}
