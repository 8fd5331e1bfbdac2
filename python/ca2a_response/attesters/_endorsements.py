"""AMD's certificates and Intel's collateral for this host."""

import ssl
from typing import Literal

from .. import _native
from .._errors import InvalidConfiguration
from ._error import reading_settings


class Endorsements:
    """Fetches what vouches for this host, keeps it in memory and renews it, for offers to carry.

    Each process fetches its own, unless it was forked from one that had them. They are renewed in
    the background after a day, or half of their remaining life. If that fails, the logger
    `ca2a_response.attesters` gets a warning, and the old ones serve until they expire. A busy
    service is waited for, for two minutes at most. No proxy is used and no redirect is followed.

    Args:
        mirror: The base URL of a service to ask instead of AMD's or Intel's, with the same paths.
        root_crl_url: Where Intel's root CRL is. By default Intel has it, or the mirror.
        product: The AMD processor, for firmware whose reports do not name it.
        tcb_update: Intel's `early` collateral expects each fix as soon as it is disclosed, and its
            `standard` collateral commonly a year later.
        ssl_context: HTTPS trusts the authorities that it has loaded, in place of the system's.
            Nothing else in it is used. Load them with `cafile` or `cadata`.
    """

    def __init__(
        self,
        *,
        mirror: str | None = None,
        root_crl_url: str | None = None,
        product: Literal["milan", "genoa", "turin"] | None = None,
        tcb_update: Literal["standard", "early"] = "standard",
        ssl_context: ssl.SSLContext | None = None,
    ) -> None:
        roots = None if ssl_context is None else _roots_of(ssl_context)
        with reading_settings():
            self._native = _native.Endorsements(mirror, root_crl_url, product, tcb_update, roots)


def _roots_of(context: ssl.SSLContext) -> str:
    if not isinstance(context, ssl.SSLContext):
        raise InvalidConfiguration("ssl_context must be an ssl.SSLContext")
    roots = context.get_ca_certs(binary_form=True)
    if not roots:
        raise InvalidConfiguration(
            "ssl_context has loaded no certificate of an authority, and nothing else in it is "
            "used: load the mirror's with cafile or cadata, not capath"
        )
    return "".join(map(ssl.DER_cert_to_PEM_cert, roots))


def native_of(endorsements: Endorsements | None) -> _native.Endorsements | None:
    if not isinstance(endorsements, Endorsements | None):
        raise InvalidConfiguration("endorsements must be an Endorsements, or None to carry none")
    return None if endorsements is None else endorsements._native
