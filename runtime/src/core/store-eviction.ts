/**
 * Clears the store of weights that no model uses any more. Many models may share a store, and a bundler may put their
 * files in one folder, so only the server can tell a replaced model from a neighbour: it no longer has the former's files.
 */

/** Holds an empty response for each address that weights were loaded from, with the time in a header. */
const USES_NAME = "webkiln-uses";
const DAY_MS = 86_400_000;
const MOST_IDLE_MS = 30 * DAY_MS;

export interface Use {
  /** The file's key in the store. It ends in the file's size. */
  key: string;
  /** Empty for a file that was stored without a record. */
  url: string;
  time: number;
}

const requestFor = ({ key, url }: Use) => `${key}?${encodeURIComponent(url)}`;
const folderOf = (url: string) => new URL(".", url).href;

async function isWithdrawn(url: string): Promise<boolean> {
  const response = await fetch(url, { method: "HEAD", cache: "no-store" }).catch(() => undefined);
  // A bucket answers 403 for a missing file, and a single-page application answers with its page.
  if (response?.ok) return /html/.test(`${response.headers.get("Content-Type")}`);
  return [403, 404, 410].includes(response?.status ?? 0);
}

async function evict(store: Cache, records: Cache, current: Use[], others: Use[]): Promise<void> {
  const [{ url: here, time: now }] = current;
  const isDead = ({ url, time }: Use) => {
    if (now - time > MOST_IDLE_MS) return true;
    const isSuspect = url && (folderOf(url) === folderOf(here) || now - time > DAY_MS);
    return isSuspect && new URL(url).origin === new URL(here).origin && isWithdrawn(url);
  };
  const dead = await Promise.all(others.sort((a, b) => b.time - a.time).map(isDead));
  // Half of the quota is left to the rest of the site. The most recently used files get the room.
  let room = ((await navigator.storage.estimate()).quota ?? Infinity) / 2;
  const kept = new Set<string>();
  const keep = ({ key }: Use, always?: boolean) => {
    if (!kept.has(key)) room -= Number(key.split("-").pop());
    return (always || room >= 0) && kept.add(key);
  };
  for (const use of current) keep(use, true);
  for (const use of others.filter((use, at) => dead[at] || !keep(use))) {
    if (!kept.has(use.key)) await store.delete(use.key);
    await records.delete(requestFor(use));
  }
}

/** Records that these files are in use. If any of them is new here, it first evicts. */
export async function noteUses(store: Cache, current: Use[]): Promise<void> {
  const records = await caches.open(USES_NAME);
  const record = (use: Use) => records.put(requestFor(use), new Response(null, { headers: { time: `${use.time}` } }));
  const known = (await records.keys()).map(({ url }) => url);
  const own = current.map(requestFor);
  if (own.some((request) => !known.includes(request))) {
    const others: Use[] = [];
    for (const request of known.filter((request) => !own.includes(request))) {
      const [key, url] = request.split("?");
      others.push({
        key,
        url: decodeURIComponent(url),
        time: Number((await records.match(request))?.headers.get("time")),
      });
    }
    for (const { url: key } of await store.keys()) {
      if ([...current, ...others].some((use) => use.key === key)) continue;
      const found = { key, url: "", time: current[0].time };
      others.push(found);
      await record(found);
    }
    await evict(store, records, current, others);
  }
  await Promise.all(current.map(record));
}
