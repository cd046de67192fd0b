import gc
import signal

import pytest

# A shell starts a background job with Ctrl-C ignored, and several tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True, scope="module")
def earlier_tables_are_freed():
    """The memory limit covers the whole process, so garbage would count against a later test's."""
    gc.collect()
