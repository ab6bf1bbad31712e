import pytest

pytest.register_assert_rewrite("harness")


def pytest_addoption(parser):
    parser.addoption("--kills", type=int, default=6, help="runs to kill at random moments")


@pytest.fixture
def out(tmp_path):
    """A run's folder, with a name that a careless script would trip over."""
    return tmp_path / "my run's $folder"
