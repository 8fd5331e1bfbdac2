"""Synthetic SEV-SNP and TDX providers. No hardware is involved: each process makes its own roots.

A provider plugs into the reference as `PeerNode(provider=...)` or as a caller's provider.
`policy()` is the policy file that trusts it, and `verify` is the reference's own verifier for it.
`python -m hardware`, run in tests/, serves the same evidence to tests in other languages.
"""

from .provider import FLAWS
from .sev_snp import SyntheticSevSnp
from .tdx import SyntheticTdx

PROVIDERS = {"sev-snp": SyntheticSevSnp, "tdx": SyntheticTdx}

__all__ = ["FLAWS", "PROVIDERS", "SyntheticSevSnp", "SyntheticTdx"]
