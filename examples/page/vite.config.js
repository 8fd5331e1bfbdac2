// The reference server sends no CORS headers, so the page reaches it through its own origin.
export default {
  server: {
    proxy: {
      "/agent": { target: process.env.AGENT_URL, rewrite: (path) => path.slice("/agent".length) },
    },
  },
};
