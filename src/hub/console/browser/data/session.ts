const KEY = "flotilla-key";

export function storedKey(): string | undefined {
  return sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY) ?? undefined;
}

export function forgetKey(): void {
  sessionStorage.removeItem(KEY);
  localStorage.removeItem(KEY);
}

/** For this tab, unless the person asks for the device to remember it. */
export function storeKey(key: string, remember = false): void {
  (remember ? localStorage : sessionStorage).setItem(KEY, key);
}

/** A link's `#key=` never reaches the server. Here it leaves the address bar too. */
export function takeKeyFromLink(): boolean {
  if (!location.hash.startsWith("#key=")) return false;
  // In a key, a plus sign is not a space.
  storeKey(new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("key") ?? "");
  history.replaceState(null, "", "#/fleet");
  return true;
}
