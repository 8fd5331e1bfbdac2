import { parentPort, workerData } from "node:worker_threads";

const portable = await import("../portable/index.js");
const lib = await import(workerData);

parentPort.on("message", ({ name, input, port }) => {
  portable[name](lib, input).then(
    (value) => port.postMessage({ value }),
    (error) => port.postMessage({ error }),
  );
});
