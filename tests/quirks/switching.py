"""Show that a workaround is needed, by running its test without it."""

from functools import wraps
from unittest.mock import patch

import pytest

from tests.support.drivers import DriverError


def fails_without(quirk, match=None):
    """Run a test twice: it must pass, and then with the workaround switched off it must fail.

    The test must compile anew each time. `match` is a pattern that the failure has to show.
    """

    def decorate(test):
        @wraps(test)
        def both_ways(*arguments, **keywords):
            test(*arguments, **keywords)
            failure = pytest.raises((AssertionError, DriverError), match=match)
            with patch.object(quirk, "is_on", False), failure:
                test(*arguments, **keywords)

        both_ways.quirk = quirk
        return both_ways

    return decorate
