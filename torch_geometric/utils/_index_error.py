import re

from torch import Tensor

_OUT_OF_RANGE = re.compile(r'out of (\w+ )?(bounds|range)')


def may_blame_index(error: Exception, index: Tensor) -> bool:
    r"""Whether a handler may read :obj:`index` to explain :obj:`error`.

    Any other error has to reach the user as it is. So does one that broke the
    device, since reading the index then raises a second, misleading error.
    """
    if _OUT_OF_RANGE.search(str(error)) is None or index.numel() == 0:
        return False
    try:
        int(index.max())
    except Exception:
        return False
    return True
