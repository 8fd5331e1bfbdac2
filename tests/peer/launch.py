"""Start the reference and the fault server, print one JSON line, and serve until stdin closes.

tests/peer/README.md describes the line and the control endpoints.
"""

import json
import sys
import tempfile
from pathlib import Path

import certificates
import chains
import control
import upstreams


def main():
    with tempfile.TemporaryDirectory() as folder:
        tls = certificates.issue(Path(folder))
        reference = upstreams.running("reference")
        details = {
            "control_url": control.start(tls),
            "reference_url": reference.url,
            "channel_key": reference.channel_key,
            "chain": chains.CHAINS["good"],
            "holder_seed": chains.HOLDER_SEED.hex(),
            "holder_pem": chains.pem(chains.HOLDER_SEED),
            "root_seed": chains.ROOT_SEED.hex(),
            "root_key": chains.ROOT_KEY,
            "ca_pem": tls.ca_file.read_text(),
            "ca_file": str(tls.ca_file),
            "certificate_spki": tls.spki,
        }
        print(json.dumps(details), flush=True)
        sys.stdin.read()


if __name__ == "__main__":
    main()
