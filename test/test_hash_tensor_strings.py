import pytest
import xxhash

from torch_geometric.hash_tensor import as_key_tensor

# The XXH64 of 'a' with the seed 0, less its sign bit.
HASH_OF_A = 0xD24EC4F1A98C6E5B - 2**63


@pytest.fixture(autouse=True)
def refuse_strings(monkeypatch):
    # As `xxhash` does from release 4 on.
    xxh64 = xxhash.xxh64
    monkeypatch.setattr(xxhash, 'xxh64', lambda key: xxh64(memoryview(key)))


def test_a_string_is_hashed_as_its_bytes_in_utf8():
    keys = as_key_tensor(['a', b'a', '\xe9', b'\xc3\xa9']).tolist()
    assert keys[0] == keys[1] == HASH_OF_A
    assert keys[2] == keys[3] != HASH_OF_A
