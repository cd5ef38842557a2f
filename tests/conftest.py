from hypothesis import settings

from tests.postgresql import postgresql, server  # noqa: F401

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")
