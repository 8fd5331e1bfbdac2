// One of several workers. All get the same ROOT_KEY, CHANNEL_KEY, CHALLENGE_SECRET and REDIS_URL.

import { createServer } from "node:http";
import { Callee, ChannelKey, RedisStore } from "ca2a-response/callee";
import { createClient } from "redis";

const redis = createClient({ url: process.env.REDIS_URL, disableOfflineQueue: true });
await redis.on("error", (error) => console.error(`Redis: ${error.message}`)).connect();

const callee = new Callee((task) => console.log("running", task.recordHash), {
  trustedIssuers: [process.env.ROOT_KEY],
  capabilities: ["read"],
  channelKey: ChannelKey.parse(process.env.CHANNEL_KEY),
  challengeSecret: process.env.CHALLENGE_SECRET,
  store: new RedisStore(redis),
});

const server = createServer(callee.serverOptions, callee.listener);
server.listen(process.env.PORT, "127.0.0.1", () => {
  console.log(`http://127.0.0.1:${server.address().port} ${callee.publicKey}`);
});
