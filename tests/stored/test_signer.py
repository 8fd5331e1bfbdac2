"""Users pin an agent's signer, so the same channel key must give the same signer for good."""

import pytest
from independent import keys
from releases import V0_1_0, V0_2_0, V0_3_0, agent, client
from servers import serving

from ca2a_response import ChannelKey, Trust
from ca2a_response.callee import MemoryStore

KEY_FILES = {V0_1_0: "keygen.pem", V0_2_0: "secret.pem", V0_3_0: "secret.pem"}
SIGNERS = {
    V0_1_0: "2f8610f3cf29beca2ff608a7289f9b5f28e0c0e67ee604e4ddb0ca9e196ac323",
    V0_2_0: "5aabcbc3f61e8b5c581a4b3e2b469ed85ca8553eb6eddf4ceb52403715f60ab1",
    V0_3_0: "521d0d464bb3efc0f46031a08c778572c23ac8a779e4a7bc51977d78672623de",
}


@pytest.mark.parametrize(
    ("release", "signer"), SIGNERS.items(), ids=[path.name for path in SIGNERS]
)
def test_a_stored_channel_key_gives_the_signer_that_was_pinned(release, signer):
    key = ChannelKey.parse((release / "keys/channel" / KEY_FILES[release]).read_bytes())
    assert key.signer == keys.signer(key.to_bytes()).hex() == signer
    app = agent(channel_key=key, store=MemoryStore(), sealed="allow", receipts=True)
    with serving(app) as url:
        pinned = client(url, Trust.pinned_key(key.public_key, signers=[signer]))
        assert pinned.send_sealed_task("read", receipt=True).receipt is not None
