from types import SimpleNamespace

import pytest

pytest.register_assert_rewrite("harness")


def pytest_addoption(parser):
    parser.addoption("--kills", type=int, default=6, help="runs to kill at random moments")
    parser.addoption("--gates", type=int, default=4, help="gates to hold to a far longer search")
    parser.addoption("--installed", help="test this installation, and not one made from the build")


@pytest.fixture(scope="session")
def reader(tmp_path_factory):
    """A digit classifier, and a file of 30 images that it has not seen."""
    import classifiers

    folder = tmp_path_factory.mktemp("reader")
    training, (images, labels) = classifiers.digits()
    images, labels = images[:30], labels[:30]
    model = classifiers.train(folder / "reader.onnx", *training)
    data = classifiers.save_data(folder / "test.npz", images, labels)
    return SimpleNamespace(model=model, data=data, images=images / 255, labels=labels, training=training)


@pytest.fixture
def out(tmp_path):
    """A run's folder, with a name that a careless script would trip over."""
    return tmp_path / "my run's $folder"
