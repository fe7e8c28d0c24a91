from tests.runner.conftest import cache

__all__ = ["cache"]
