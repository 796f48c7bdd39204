// The signed-in caller. The token lives in this tab's sessionStorage, and leaves it only in a header.

/** @typedef {"read" | "write" | "admin"} Role */
/** @typedef {{name: string, role: Role, streams?: string[]}} Caller */

const storageKey = "replicator.token";
const roles = ["read", "write", "admin"];

/** @type {{caller: Caller | null, onSignOut: (reason: string) => void}} */
export const session = { caller: null, onSignOut() {} };

export function token() {
  return sessionStorage.getItem(storageKey) ?? "";
}

/** @param {string} text */
export function keepToken(text) {
  sessionStorage.setItem(storageKey, text);
}

/** @param {string} [reason] shown with the form for signing in */
export function signOut(reason = "") {
  sessionStorage.removeItem(storageKey);
  session.caller = null;
  session.onSignOut(reason);
}

/** Whether the token has this role or a higher one. @param {Role} role */
export function can(role) {
  return session.caller !== null && roles.indexOf(session.caller.role) >= roles.indexOf(role);
}

/** Whether the token is limited to some streams. */
export function isLimited() {
  return session.caller?.streams !== undefined;
}
