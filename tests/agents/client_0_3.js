// The `A2AClient` of A2A 0.3. test_a2a_0_3.py says how it is run.

import { A2AClient } from "a2a-sdk-0.3/client";

const [url, cardPath, message] = process.argv.slice(2);
const client = await A2AClient.fromCardUrl(url + cardPath);
console.log(JSON.stringify(await client.sendMessage({ message: JSON.parse(message) })));
