// From the repository's root: AGENT_URL=http://127.0.0.1:8443 npx vite examples/page
// For a sealed stream, let that agent be examples/node/sealed-callee.js.

import "./call.js";
import "./audit.js";
