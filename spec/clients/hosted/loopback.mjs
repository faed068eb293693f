// Loaded before an SDK, so that none can reach its vendor: only localhost resolves.
import dns from "node:dns";

const lookup = dns.lookup;
dns.lookup = (host, ...rest) => {
  if (host !== "localhost" && host !== "127.0.0.1") throw new Error(`the SDK asked for ${host}`);
  return lookup(host, ...rest);
};
